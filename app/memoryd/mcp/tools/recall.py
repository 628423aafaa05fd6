"""Tools that find records."""

from typing import Annotated

from pydantic import Field

from memoryd.capture.given import GIVEN
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import FIELD_ROOM, Json, brief, leading, whole
from memoryd.mcp.tools.base import Budget, FromText, Object, Tags, Texts, Tool
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.queries import MAX_MATCHES, ContextFormat, Match, SharedScope, Term
from memoryd.schemas.values import Count, PrNumber


class _Recall(Tool):
    effect = "reads"

    project: str | None = None
    query: str | None = None
    paths: Texts = None
    kinds: Texts = None
    tags: Tags = None
    all_projects: bool | None = None
    where: Object = None
    """Like {"metadata.n":{"$gt":2}}"""
    shared: Annotated[list[SharedScope] | None, FromText] = None

    def asked(self, caller: Caller) -> Json:
        return caller.scoped(({"timezone": caller.timezone} if caller.timezone else {}) | self.given())


class Lookup(_Recall):
    """Search memory by plain words, file paths or an incident's fingerprint. Use it before deciding or debugging.
    With none of the three, lists the newest."""

    name = "memory_lookup"

    fingerprint: str | None = None
    limit: Annotated[Count, Field(ge=1, le=MAX_MATCHES)] | None = None
    term: Term | None = None
    session: str | None = None
    phase: str | None = None
    author: str | None = None
    sha: str | None = None
    pr_number: PrNumber = None
    metadata: Object = None
    since: str | None = None
    """RFC 3339"""
    until: str | None = None
    timezone: str | None = None
    min_strength: float | None = None
    """0 to 1"""
    archived: bool | None = None
    include_stale: bool | None = None
    include_superseded: bool | None = None
    include_global: bool | None = None

    def run(self, caller: Caller) -> Json:
        limit = self.limit or caller.memory.policy().max_matches
        # One more than is wanted shows whether there is more.
        options: Json = {"limit": min(limit + 1, MAX_MATCHES), "highlight": bool(self.query)}
        found = caller.memory.lookup(**self.asked(caller) | options)
        results = leading(map(_shown, found.results[:limit]))
        hint = {"hint": found.hint} if found.hint else {}
        return {"results": results, "more": len(results) < len(found.results), **hint}


class Context(_Recall):
    """Get the rules and records that matter for a topic, within a token budget. Use it when a
    conversation starts or changes subject."""

    name = "memory_context"

    budget_tokens: Budget = None
    """Default 1000, max 8000"""
    max_chars: Count | None = None
    format: ContextFormat | None = None
    current_session: str | None = None

    def run(self, caller: Caller) -> Json:
        return whole(caller.memory.context(**self.asked(caller)))


def _shown(match: Match) -> Json:
    """A long record is cut to its beginning, so the passage that matched comes beside it."""
    highlight, match.highlight = match.highlight, None
    if match.kind == EXCHANGE:  # a list of ids for people to follow would only fill the model's context
        match.metadata.pop(GIVEN, None)
    is_lost = highlight and highlight.passage.strip("…") not in match.content[:FIELD_ROOM]
    return brief(match) | ({"passage": highlight.passage} if highlight and is_lost else {})
