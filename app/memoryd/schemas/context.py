"""The request for a block of context, and the block."""

from typing import Annotated, Literal, Self

from pydantic import Field

from memoryd.schemas.base import Reply
from memoryd.schemas.queries import Lookup
from memoryd.schemas.values import MAX_ITEMS, Key, OptionalKey, OptionalText

Budget = Annotated[int, Field(ge=0, le=1_000_000)]
ContextFormat = Literal["markdown", "toon"]


class ContextRequest(Lookup):
    limit: Annotated[int, Field(ge=1, le=200)] | None = None
    """The most matches to show. Without it, only the budget bounds them."""
    budget_tokens: Budget = 1_000
    max_chars: Annotated[int, Field(ge=0, le=10_000_000)] | None = None
    format: ContextFormat = "markdown"
    current_session: OptionalKey = None
    """The session that the agent is in. Unlike `session`, it filters nothing."""
    current_phase: OptionalText = None
    """The phase that the agent is in. Unlike `phase`, it filters nothing."""
    matches_only: bool = False
    """Show just what matches `query`, `paths` or `fingerprint`: nothing for being pinned, recent or stale."""
    exclude_ids: list[Key] = Field(default_factory=list, max_length=MAX_ITEMS)
    """Records that the agent has already been shown."""


class Context(Reply):
    text: str
    """Empty when there is nothing to show, or no room for it."""
    tokens: int
    """An estimate that errs high."""
    record_ids: list[str]
    """The entries, in the order shown."""
    omitted: int
    """How many more records would have been shown with no limits."""

    @classmethod
    def empty(cls) -> Self:
        return cls(text="", tokens=0, record_ids=[], omitted=0)
