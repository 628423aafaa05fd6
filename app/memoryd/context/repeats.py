"""A session's records quote one another. A context needs each thing said once."""

from collections.abc import Sequence

from memoryd.context.rendering import Entry
from memoryd.records import details
from memoryd.schemas.records import Record


def is_repeat(record: Record, shown: Sequence[Entry]) -> bool:
    """Whether these entries, all of the record's own session, already say what it says."""
    text = record.content.strip()
    quoting = [one.record for one in shown if text and text in one.text]
    if record.kind == "decision":
        return any(one.kind == "phase" and record.content in details.texts(one, "decisions") for one in quoting)
    if record.kind == "iteration":
        return any(_is_assembled_from(one, record) for one in quoting)
    if record.kind in ("run", "handoff"):
        return any(one.kind in ("run", "handoff") for one in quoting)
    if record.kind == "phase" and not details.texts(record, "artifacts"):
        # Its decisions are records of their own, and get their turn.
        sources = [one for one in shown if _is_assembled_from(record, one.record)]
        return (
            bool(sources)
            and len(sources) == details.number(record, "iterations")
            and all(one.record.content.strip() in one.text for one in sources)
        )
    return False


def _is_assembled_from(summary: Record, step: Record) -> bool:
    if (summary.kind, step.kind) != ("phase", "iteration") or not summary.metadata.get("assembled"):
        return False
    last = summary.iteration or 0
    return last - (details.number(summary, "iterations") or 0) < (step.iteration or 0) <= last
