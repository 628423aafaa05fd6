"""Who is calling: the memory that they reach, and the scope that they get by default."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from memoryd.mcp.roots import Roots
from memoryd.schemas.records import DEFAULT_USER, GLOBAL

if TYPE_CHECKING:
    from memoryd.client import Client
    from memoryd.memory import Memory


@dataclass(frozen=True)
class Caller:
    """Every tool takes its scope from `scoped` or `owned`, and from nowhere else."""

    memory: "Memory | Client"
    user: str | None = None
    project: str | None = None
    roots: Roots | None = None
    """None unless this process runs on the caller's behalf, and so may write in the caller's folders."""
    default_user: str | None = DEFAULT_USER
    """None for a key, whose user is the default, or which demands that one be named."""

    def scoped(self, fields: dict[str, Any]) -> dict[str, Any]:
        """For a verb that works in a scope."""
        return {"user": self.user or self.default_user, "project": self.project or GLOBAL} | fields

    def owned(self, fields: dict[str, Any]) -> dict[str, Any]:
        """For a verb that takes an id, which is then not found if it is another user's."""
        return {"user": self.user} | fields
