"""Where a command does its work: the server at `url`, the one on this state folder, or the store itself.

Imports here and in the commands are late on purpose: `--help` should load neither httpx nor the database.
"""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from memoryd.cli.options import Scope
from memoryd.cli.output import warn
from memoryd.project.names import Project, ProjectNames

if TYPE_CHECKING:
    from memoryd.client import Client
    from memoryd.config import Settings
    from memoryd.config.discovery import Server
    from memoryd.verbs import Blocking, Verbs


class Connection(NamedTuple):
    memory: "Verbs[Blocking]"
    """With no default scope: a command names its own, and `export` and `status` may name none."""
    settings: "Settings"
    url: str | None
    """None when the command opened the store itself."""

    def user(self, flag: str | None) -> str:
        return flag if flag is not None else self.settings.user or "default"

    def names(self, user_flag: str | None) -> ProjectNames:
        def listing(**page: Any) -> dict[str, Any]:
            return self.memory.projects(user=self.user(user_flag), **page).model_dump()

        return ProjectNames(self.settings.state_dir, self.user(user_flag), listing)

    def project(self, scope: Scope) -> Project:
        names = self.names(scope.user)
        found = names.detect(Path.cwd(), given=self.given_project(scope))
        if notice := names.take_notice(found):
            warn(notice)
        return found

    def given_project(self, scope: Scope) -> str | None:
        return scope.project if scope.project is not None else self.settings.project

    def scope(self, scope: Scope) -> dict[str, Any]:
        return {"user": self.user(scope.user), "project": self.project(scope).name}


@contextmanager
def connect(*, lasting: bool = False) -> Iterator[Connection]:
    """A `lasting` command may outlive a server that it merely finds, so it opens the store and does upkeep too."""
    from memoryd.config import load_settings
    from memoryd.config.discovery import Server, running_server

    settings = load_settings()
    api_key = settings.api_key.get_secret_value() if settings.api_key else None
    server = Server(settings.url, api_key) if settings.url else None
    if server is None and not lasting:
        database_url = settings.database_url.get_secret_value() if settings.database_url else None
        server = running_server(settings.state_dir, database_url) or _background_server(settings)
    if server is None:
        from memoryd.memory import Memory

        with Memory(settings, background=lasting) as memory:
            yield Connection(memory._without_default_scope(), settings, None)
    else:
        from memoryd.client import Client

        with closing(Client(server.url, api_key=server.api_key, timeout=60)) as client:
            yield Connection(client._without_default_scope(), _with_scope_of_key(settings, client), client.url)


def _background_server(settings: "Settings") -> "Server | None":
    """An agent may run a command in a sandbox that shares the state folder, but has no network."""
    import socket
    from urllib.parse import urlsplit

    from memoryd.config import background

    if server := background.find(settings.state_dir):
        address = urlsplit(server.url)
        with suppress(OSError), socket.create_connection((address.hostname, address.port or 0), timeout=2):
            return server
    return None


def _with_scope_of_key(settings: "Settings", client: "Client") -> "Settings":
    """A key's user and project stand in for those settings."""
    if not (settings.url and settings.api_key) or (settings.user and settings.project):
        return settings
    key = client.access()
    return settings.model_copy(update={"user": settings.user or key.user, "project": settings.project or key.project})
