"""The project folders that a local caller has named, for writing the files that `Memory` hands back."""

from pathlib import Path
from typing import TypeVar

from memoryd.project_files.placing import write_returned
from memoryd.schemas.sessions import SessionWrite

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
