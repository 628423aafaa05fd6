"""Tools that find records."""

from typing import Annotated

from pydantic import Field

from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import Json, brief, leading, whole
from memoryd.mcp.tools.base import Budget, Object, Texts, Tool
from memoryd.schemas.queries import MAX_MATCHES, ContextFormat, Term
from memoryd.schemas.values import Count, PrNumber


class _Recall(Tool):
    effect = "reads"

    project: str | None = None
    query: str | None = None
    paths: Texts = None
    kinds: Texts = None
    tags: Texts = None
    all_projects: bool | None = None


class Lookup(_Recall):
    """Search memory by plain words, file paths or an incident's fingerprint. Use it before deciding or debugging
    what may have come up before. With none of the three, lists the newest."""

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
    archived: bool | None = None
    include_stale: bool | None = None
    include_superseded: bool | None = None
    include_global: bool | None = None

    def run(self, caller: Caller) -> Json:
        limit = self.limit or caller.memory.policy().max_matches
        # One more than is wanted shows whether there is more.
        found = caller.memory.lookup(**caller.scoped(self.given() | {"limit": min(limit + 1, MAX_MATCHES)}))
        results = leading(brief(match) for match in found.results[:limit])
        hint = {"hint": found.hint} if found.hint else {}
        return {"results": results, "more": len(results) < len(found.results), **hint}


class Context(_Recall):
    """Get the rules and records that matter most for a topic, as text within a token budget. Use it when a
    conversation starts or changes subject."""

    name = "memory_context"

    budget_tokens: Budget = None
    """Default 1000, at most 8000"""
    max_chars: Count | None = None
    format: ContextFormat | None = None
    current_session: str | None = None

    def run(self, caller: Caller) -> Json:
        return whole(caller.memory.context(**caller.scoped(self.given())))
