"""What each event reads from memory or writes to it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from memoryd.agents.hooks import handoff
from memoryd.agents.hooks.connection import Call, reach_memory
from memoryd.agents.hooks.event import Event
from memoryd.agents.hooks.relevance import as_query, bears_on, shortened, subject_of
from memoryd.agents.hooks.seen import Seen
from memoryd.config.quick import QuickSettings
from memoryd.project.detection import GLOBAL, detect_project

# Claude Code shows only a preview of more than 10,000 characters, and counts an emoji as two.
_AT_START = {"budget_tokens": 2_000, "max_chars": 8_000}
_FOR_A_PROMPT = {"budget_tokens": 600, "max_chars": 2_400}
_CANDIDATES = 10
_MOST_FOR_A_PROMPT = 3
_LONGEST_QUERY = 2_000


class _Project(NamedTuple):
    call: Call
    """With the user and the project filled in."""
    is_fallback: bool


def answer(event: Event, settings: QuickSettings, seen: Seen) -> str:
    """The text to add to the agent's context, which may be none."""
    if event.name == "SessionStart":
        return _start(event, settings, seen)
    if event.name == "UserPromptSubmit":
        return _recall(event, settings, seen)
    if event.name == "Stop" and not handoff.is_trivial(event.text):
        _keep_reply(event, settings)
    if event.name == "PostCompact" and not handoff.is_trivial(event.text):
        _keep_summary(event, settings)
    return ""


def _start(event: Event, settings: QuickSettings, seen: Seen) -> str:
    seen.prune()
    # Reset here and not at PostCompact, which may come after this and would forget what it has just injected.
    if event.text != "resume":
        seen.reset()
    with _project_of(event, settings) as project:
        return _injected(project.call("context", current_session=event.session, **_AT_START), seen)


def _recall(event: Event, settings: QuickSettings, seen: Seen) -> str:
    query = as_query(shortened(event.text, _LONGEST_QUERY))
    if not query:
        return ""
    subject, told = subject_of(query), set(seen.injected())
    with _project_of(event, settings) as project:
        found = project.call("lookup", query=query, term="long", limit=_CANDIDATES)["results"]
        # The best are chosen before the told are dropped, or asking again would bring ever weaker matches.
        best = [one["id"] for one in found if not _is_own(one, event) and bears_on(subject, one)][:_MOST_FOR_A_PROMPT]
        wanted = set(best) - told
        if not wanted:
            return ""
        others = [one["id"] for one in found if one["id"] not in wanted]
        only_wanted = {"matches_only": True, "exclude_ids": others, "limit": len(wanted)}
        return _injected(project.call("context", query=query, term="long", **only_wanted, **_FOR_A_PROMPT), seen)


def _is_own(match: dict[str, Any], event: Event) -> bool:
    """Whether it is bookkeeping, or what the agent itself has just said."""
    return match["kind"] == "session" or (match["kind"], match.get("key")) == ("handoff", event.session)


def _injected(context: dict[str, Any], seen: Seen) -> str:
    if context["record_ids"]:
        seen.add(context["record_ids"])
    return str(context["text"])


def _keep_reply(event: Event, settings: QuickSettings) -> None:
    with _project_of(event, settings) as project:
        if not project.is_fallback:
            stored = project.call("list", kinds=["handoff"], key=event.session, include_global=False)["records"]
            _save(project, event, handoff.with_reply(stored[0]["content"] if stored else "", event.text))


def _keep_summary(event: Event, settings: QuickSettings) -> None:
    with _project_of(event, settings) as project:
        if not project.is_fallback:
            _save(project, event, handoff.from_summary(event.text))


def _save(project: _Project, event: Event, content: str) -> None:
    project.call(
        "upsert", kind="handoff", key=event.session, session=event.session, source="claude-code", content=content
    )


@contextmanager
def _project_of(event: Event, settings: QuickSettings) -> Iterator[_Project]:
    with reach_memory(settings) as memory:
        # A key's user and project stand in for those settings.
        key = memory("access") if settings.url and settings.api_key and not (settings.user and settings.project) else {}
        call = partial(memory, user=(key.get("user") or "default") if settings.user is None else settings.user)
        found = detect_project(
            given=key.get("project") if settings.project is None else settings.project,
            cwd=event.folder,
            known=lambda: [one["project"] for one in call("projects")["projects"]],
        )
        # A folder that happens to be called "global" was not meant for every project either.
        yield _Project(partial(call, project=found.name), found.name == GLOBAL and found.rule != "given")
