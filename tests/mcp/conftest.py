from contextlib import ExitStack

import pytest

from memoryd.mcp.caller import Caller
from memoryd.mcp.server import server_for
from tests.mcp.hosts import connected


@pytest.fixture(autouse=True)
def _no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.fixture
def connect(memory):
    """Connects hosts to `memory` in this process. Keywords go to `Caller`."""
    with ExitStack() as stack:
        yield lambda **caller: stack.enter_context(connected(server_for(Caller(memory, **caller))))


@pytest.fixture
def host(connect):
    return connect()
