"""The text of a session's prompt and records, assembled from what the agent reported."""

from collections.abc import Iterable, Sequence

from memoryd.schemas.records import Record
from memoryd.schemas.sessions import Iteration, NewSession

MOST_ASSEMBLED = 50
NOTHING_REPORTED = "Nothing was reported in this phase."

_LONGEST_TITLE = 80
_LONGEST_POINT = 2_000


def prompt(new: NewSession, *, session_id: str, phase: str, context: str) -> str:
    facts = _lines(("Ticket", new.ticket), ("Feature", new.feature), ("Phase", phase))
    ending = (
        f'When you have finished, call `finalize_session` with session_id "{session_id}". In `change_required`, '
        "summarise what was requested, in a sentence or two. In `changes_made`, summarise the work you did, in a "
        "sentence or two."
    )
    return "\n\n".join(filter(None, ("# Task", new.task, facts, context, ending))) + "\n"


def subject(ticket: str | None, task: str | None) -> str:
    """What a title calls the work."""
    return ticket or cut(" ".join((task or "").split()), _LONGEST_TITLE) or "a session"


def iteration(report: Iteration) -> str:
    facts = _lines(("Completed", report.completed), ("Blocked", report.blocked), ("Error", report.error))
    return "\n".join(filter(None, (report.summary, facts)))


def assembled(iterations: Sequence[Record]) -> str:
    return "\n".join(distinct(cut(one.content) for one in iterations if one.content))


def phase(summary: str, decisions: Sequence[str], artifacts: Sequence[str]) -> str:
    return "\n".join(filter(None, (summary, _lines(("Decisions", decisions), ("Artifacts", artifacts)))))


def outcome(
    *,
    request: str | None,
    changed: str | Sequence[str] | None,
    progress: str | None = None,
    blocked: Sequence[str] = (),
    error: str | None = None,
    notes: Sequence[str] = (),
    files: Sequence[str] = (),
    pr_url: str | None = None,
) -> str:
    """The text of a handoff or a run. The changes come first, because truncation keeps the beginning."""
    return _lines(
        ("Changed", changed),
        ("Last step", progress),
        ("Blocked", blocked),
        ("Error", error),
        ("Notes", notes),
        ("Request", request and cut(request)),
        ("Files", files),
        ("Pull request", pr_url),
    )


def cut(text: str, longest: int = _LONGEST_POINT) -> str:
    return text if len(text) <= longest else text[:longest] + "…"


def distinct(points: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(points))


def _lines(*facts: tuple[str, str | Sequence[str] | None]) -> str:
    return "\n".join(
        f"{label}: {value if isinstance(value, str) else _listed(value)}" for label, value in facts if value
    )


def _listed(points: Sequence[str]) -> str:
    rest = f" (and {len(points) - MOST_ASSEMBLED} earlier)" if len(points) > MOST_ASSEMBLED else ""
    return "; ".join(map(cut, points[-MOST_ASSEMBLED:])) + rest
