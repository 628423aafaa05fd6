"""Where one run of the hook stands: its event, project and working tree, and its way to memory."""

import os
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from memoryd.agents.hooks.connection import Call, reach_memory
from memoryd.agents.hooks.event import Event
from memoryd.agents.hooks.seen import Seen
from memoryd.capture.exchanges import holds_a_secret, path_in
from memoryd.config.quick import QuickSettings
from memoryd.project.detection import Checkout, checkout_at, repository_root
from memoryd.project.names import Project, ProjectNames
from memoryd.schemas.names import GLOBAL

Record = dict[str, Any]
"""As the REST API gives it."""


class Install(NamedTuple):
    """What `memoryd install` wrote into the hook's command."""

    host: str = "claude-code"
    capture: bool = False
    """The user's consent to keeping prompts."""


class Visit:
    """Each part is worked out when it is first needed, so that a run with nothing to ask never reaches memory."""

    def __init__(self, event: Event, settings: QuickSettings, install: Install, seen: Seen, stack: ExitStack) -> None:
        self.event, self.install, self.seen = event, install, seen
        self.settings, self._stack = settings, stack
        self.notices: list[str] = []
        """Lines for the user."""
        self.given: dict[str, Record | None] = {}
        """By id, the records in this run's text. None for one of which only the id was read."""

    def call(self, verb: str, /, **fields: Any) -> dict[str, Any]:
        """A verb of `Memory`, for this user and project."""
        return self._memory(verb, user=self.user, project=self.project.name, **fields)

    def record(self, record_id: str) -> Record:
        return self._memory("get", id=record_id, user=self.user)

    @cached_property
    def user(self) -> str:
        return (self._key.get("user") or "default") if self.settings.user is None else self.settings.user

    @cached_property
    def project(self) -> Project:
        found = self._detect(self.event.folder)
        if found.rule == "fallback" and (inner := self._inner_repository()):
            return self._detect(inner)
        return found

    @cached_property
    def names(self) -> ProjectNames:
        def listing(**page: int) -> dict[str, Any]:
            return self._memory("projects", user=self.user, **page)

        return ProjectNames(self.settings.state_dir, self.user, listing)

    def tell_of_name(self) -> None:
        if notice := self.names.take_notice(self.project):
            self.notices.append(notice)

    @property
    def has_project(self) -> bool:
        # A folder that happens to be called "global" was not meant for every project either.
        return self.project.name != GLOBAL or self.project.rule == "given"

    @property
    def is_turned_off(self) -> bool:
        if not self.settings.capture or self.seen.off.lines():
            return True
        return self.names.overlap(self.project.aliases, self.settings.capture_except)

    def excepted_project_in_use(self) -> str | None:
        """A project under `capture_except` that holds the event's file or the folder that the agent is in."""
        excepted, event = self.settings.capture_except, self.event
        folders = [event.cwd, *([event.file.parent] if event.file else [])] if excepted else []
        projects = (self.names.of_repository(folder) for folder in folders)
        named = (one for one in projects if one.name != GLOBAL)
        return next((one.name for one in named if self.names.overlap(one.aliases, excepted)), None)

    @property
    def may_write(self) -> bool:
        return not self.is_turned_off and self.has_project

    @property
    def captures(self) -> bool:
        return self.install.capture and self.may_write

    @cached_property
    def checkout(self) -> Checkout:
        """The working tree that the agent is in, as long as that belongs to the project."""
        root, event = self.project.root, self.event
        for folder in (event.cwd, event.folder, *map(Path, self.seen.folder.lines()[-1:])):
            if (found := checkout_at(folder)) and repository_root(folder) == root:
                return found
        return Checkout(root or Path(os.path.realpath(event.folder)), None, None)

    @cached_property
    def path(self) -> str | None:
        """The event's file as records name it. None for one outside the project, or with a secret in its name."""
        path = path_in(self.checkout.root, os.path.realpath(self.event.file)) if self.event.file else None
        return None if path is None or holds_a_secret(path) else path

    def _inner_repository(self) -> Path | None:
        """A session started in a folder of repositories moves to one when it edits there, or first enters it."""
        event, known = self.event, self.seen.folder.lines()
        edited = self._repository_below(event.file.parent) if event.file and event.is_edit else None
        entered = self._repository_below(event.cwd)
        current = edited or (entered if entered not in known else None)
        if current and [current] != known[-1:]:
            self.seen.folder.add([current])
            known.append(current)
        return Path(known[-1]) if known else None

    def _repository_below(self, folder: Path) -> str | None:
        found = checkout_at(folder)
        return str(found.root) if found and found.root.is_relative_to(os.path.realpath(self.event.folder)) else None

    def _detect(self, folder: Path) -> Project:
        given = self._key.get("project") if self.settings.project is None else self.settings.project
        return self.names.detect(folder, given=given)

    @cached_property
    def _key(self) -> dict[str, Any]:
        """An API key's user and project stand in for those settings."""
        given = self.settings
        return self._memory("access") if given.url and given.api_key and not (given.user and given.project) else {}

    @cached_property
    def _memory(self) -> Call:
        return self._stack.enter_context(reach_memory(self.settings))
