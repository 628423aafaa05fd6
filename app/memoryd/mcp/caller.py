"""Who is calling: the memory that they reach, their default scope, and the project folders that they have named."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from memoryd.project.placing import write_returned
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import DEFAULT_USER
from memoryd.schemas.sessions import SessionWrite
from memoryd.verbs import Blocking, Verbs

W = TypeVar("W", bound=SessionWrite)

_NAME_IT_AGAIN = "To have project files written for you, pass project_root to this tool."


class Roots:
    """A session's stored root is never used: whoever can write to the store could then choose where files land."""

    def __init__(self) -> None:
        self._by_session: dict[str, Path] = {}

    def remember(self, session_id: str, root: str | None) -> None:
        if root:
            self._by_session[session_id] = Path(root)

    def write(self, result: W) -> W:
        if root := self._by_session.get(result.session_id):
            return write_returned(result, root)
        if result.files:
            result.warnings.append(_NAME_IT_AGAIN)
        return result


@dataclass(frozen=True)
class Caller:
    """Every tool takes its scope from `scoped` or `owned`, and from nowhere else."""

    memory: Verbs[Blocking]
    user: str | None = None
    project: str | None = None
    roots: Roots | None = None
    """None unless this process runs on the caller's behalf, and so may write in the caller's folders."""
    default_user: str | None = DEFAULT_USER
    """None for a key, whose user is the default, or which demands that one be named."""
    timezone: str | None = None
    """Known only where this process runs on the caller's machine."""

    def scoped(self, fields: dict[str, Any]) -> dict[str, Any]:
        """For a verb that works in a scope."""
        return {"user": self.user or self.default_user, "project": self.project or GLOBAL} | fields

    def owned(self, fields: dict[str, Any]) -> dict[str, Any]:
        """For a verb that takes an id, which is then not found if it is another user's."""
        return {"user": self.user} | fields
