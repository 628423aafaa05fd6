"""The SDK's client, made synchronous: what an MCP host is to the tests."""

import json
import os
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.processes import COMMAND, environment


class Host:
    def __init__(self, portal, client):
        self._portal = portal
        self._client = client

    def tools(self):
        listed = self._portal.call(self._client.list_tools)
        return listed.model_dump(mode="json", by_alias=True, exclude_none=True)

    def attempt(self, tool, /, **arguments):
        return self._portal.call(self._client.call_tool, tool, arguments)

    def call(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refusal(self, tool, /, **arguments):
        result = self.attempt(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text

    def contents(self, **arguments):
        return [match["content"] for match in self.call("memory_lookup", **arguments)["results"]]


@contextmanager
def connected(server, **options):
    """`server` is a URL, a command from `stdio`, or a server in this process."""
    client = Client(server, read_timeout_seconds=120, **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Host(portal, client)


def stdio(*flags, cwd=None, **settings):
    return StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", *flags], env=environment(**settings), cwd=cwd or os.curdir
    )
