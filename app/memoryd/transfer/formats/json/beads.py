"""The issues of the beads tracker, and the memories that it exports with them."""

from collections.abc import Iterator
from typing import Any

from memoryd.schemas.tasks import ON_HOLD, ON_HOLD_UNTIL, TASK
from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.entries import Found, Item, Tombstone, header_remark
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import Dialect, take_text, token, word

# beads files a dependency under the issue that waits, and names it from the other end.
_RELATIONS = {
    **dict.fromkeys(("", "blocks", "waitsfor", "conditionalblocks"), "blocked_by"),
    "parentchild": "child_of",
    "discoveredfrom": "discovered_from",
    "supersedes": "superseded_by",
}
_SECTIONS = {"design": "Design", "acceptance_criteria": "Acceptance criteria", "notes": "Notes"}


def _is_typical(fields: Fields) -> bool:
    return (
        fields.has("title", "issue_type")
        or (fields.has("id", "title", "status", "priority") and not any(map(fields.has, ("content", "kind"))))
        or _is_memory(fields)
    )


def _is_memory(fields: Fields) -> bool:
    return token(fields.peek("_type")) == "memory" and fields.has("key")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    own = base.own_id("beads", fields.peek("id"))
    if own and token(fields.peek("status")) == "tombstone":
        yield Tombstone(number, own, _issue(number, fields, own).fields)
    elif _is_memory(fields):
        key, content = take_text(fields, "key"), take_text(fields, "value", "content")
        yield base.found(
            number, fields, id=base.own_id("beads-memory", key), kind="fact", key=key, title=key, content=content
        )
    elif fields.has("title") or fields.has("description"):
        yield _issue(number, fields, own)
    elif fields.has("_schema"):
        yield from header_remark(number, list(fields.rest()))


def _issue(number: int, fields: Fields, own: str | None) -> Found:
    status, reference = take_text(fields, "status"), word(fields.peek("external_ref")) or ""
    kept = field_values.record(parse_if_json(fields.take("metadata")), _state(status, fields))
    return base.found(
        number,
        fields,
        id=own,
        kind=TASK,
        relations=list(_relations(fields)),
        key=word(fields.peek("id")),
        content=_content(fields),
        status=base.stage(status) or "backlog",
        priority=base.priority(fields.take("priority")),
        assignee=take_text(fields, "assignee"),
        category=word(fields.peek("issue_type")),
        links=[{"url": reference}] if reference.startswith(("https://", "http://")) else None,
        metadata=kept.get("metadata"),
    )


def _state(status: str | None, fields: Fields) -> dict[str, Any]:
    """beads offers only open issues as work: not one that is blocked, deferred, pinned or a template."""
    state: dict[str, Any] = {"original_status": status} if status else {}
    if base.stage(status) not in (None, "backlog"):
        return state
    until = times.parsed(fields.peek("defer_until"))
    is_open = not status or base.stage(status) == "backlog" or (until is not None and token(status) == "deferred")
    if not is_open or fields.peek("pinned") or fields.peek("is_template"):
        return state | {ON_HOLD: True}
    return state | {ON_HOLD: True, ON_HOLD_UNTIL: until.isoformat()} if until else state


def _content(fields: Fields) -> str:
    """The comments also stay in metadata, with their times."""
    comments = [Fields(one if isinstance(one, dict) else {"text": one}) for one in base.listed(fields.peek("comments"))]
    parts = base.labelled(
        *((label, take_text(fields, name)) for name, label in _SECTIONS.items()),
        *(
            (
                " by ".join(filter(None, ("Comment", take_text(one, "author")))),
                take_text(one, "text", "body", "content"),
            )
            for one in comments
        ),
        ("Closed", take_text(fields, "close_reason")),
    )
    return "\n\n".join(filter(None, (take_text(fields, "description", "content"), *parts)))


def _relations(fields: Fields) -> Iterator[dict[str, str]]:
    for one in base.listed(field_values.labels(fields.peek("dependencies"))):
        edge = Fields(one if isinstance(one, dict) else {"depends_on_id": one})
        other, named = take_text(edge, "depends_on_id", "id"), take_text(edge, "dependency_type", "type")
        relation = _RELATIONS.get(token(named), named or "")
        if other and other == word(fields.peek("id")):  # listed under the issue that is waited for
            other, relation = take_text(edge, "issue_id"), "blocks" if relation == "blocked_by" else "related"
        if target := base.own_id("beads", other):
            yield {"type": relation, "to": target}


FORMAT = Dialect("beads", _is_typical, _convert, ("issues",)).format
