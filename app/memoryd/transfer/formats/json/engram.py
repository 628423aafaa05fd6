"""engram's export, and the chunks that it syncs through a project's `.engram` folder."""

from collections.abc import Iterator
from typing import Any

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import SUPERSEDES
from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats.entries import Format, Item, Remark, Revision, header_remark
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base, json_values, jsonl
from memoryd.transfer.formats.json.base import take_text, token, word
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

_LISTS = {"sessions": "session", "observations": "observation", "prompts": "prompt", "relations": "relation"}
_MUTATIONS = "mutations"
# Any other type is a fact. None of these kinds ages, since engram keeps an observation until it is deleted.
_KINDS = {
    **dict.fromkeys(("decision", "architecture"), "decision"),
    **dict.fromkeys(("bugfix", "discovery", "learning", "pattern"), "learning"),
    "preference": "preference",
    "sessionsummary": "document",
}


def _is_a_store(value: dict[str, Any]) -> bool:
    """An empty list is written as null."""
    return "observations" in value and ("sessions" in value or "prompts" in value) and "name" not in value


def _is_about_the_folder(value: dict[str, Any]) -> bool:
    """`manifest.json` and `config.json`."""
    chunks = base.listed(value.get("chunks"))
    is_manifest = value.keys() == {"version", "chunks"} and all(
        isinstance(one, dict) and "memories" in one for one in chunks
    )
    return is_manifest or value.keys() == {"project_name"}


def _is_an_observation(value: dict[str, Any]) -> bool:
    """As its HTTP API lists them."""
    return {"content", "session_id", "type"} <= value.keys() and ("sync_id" in value or "revision_count" in value)


def _recognises(source: Source) -> bool:
    return any(_is_a_store(one) or _is_about_the_folder(one) or _is_an_observation(one) for one in source.first_objects)


def _read(source: Source) -> Iterator[Item]:
    for item in source.values():
        if isinstance(item, BadLine):
            yield item
        elif _is_about_the_folder(item.value):
            yield Remark(item.number, "It describes engram's folder. The memory is in the chunks beside it.")
        elif _is_a_store(item.value):
            yield from _store(*item, source.name)
        else:
            yield _observation(item.number, Fields(item.value), {})._replace(
                former=_former(Fields(item.value), source.name, "")
            )


def _parts(number: int, store: dict[str, Any]) -> Iterator[tuple[int, str, Fields] | BadLine]:
    for name in (*_LISTS, _MUTATIONS):
        for line, one in json_values.numbered(number, base.listed(store.get(name))):
            if not isinstance(one, dict):
                yield BadLine(line, json_values.NO_OBJECT)
            elif name == _MUTATIONS:
                yield line, token(one.get("entity")), Fields(_after(one))
            else:
                yield line, _LISTS[name], Fields(one)


def _store(number: int, store: dict[str, Any], file: str) -> Iterator[Item]:
    found = list(_parts(number, store))
    yield from (one for one in found if isinstance(one, BadLine))
    parts = [one for one in found if not isinstance(one, BadLine)]
    replaces: dict[str | None, list[Any]] = {}
    for _, role, fields in parts:
        if role == "relation" and _is_a_replacement(fields):
            replaces.setdefault(word(fields.peek("source_id")), []).append(fields.peek("target_id"))
    for line, role, fields in parts:
        former = _former(fields, file, f"{role}s")
        if role == "observation":
            yield _observation(line, fields, replaces)._replace(former=former)
        elif role == "prompt":
            yield _revision(line, "prompt", fields, kind=MESSAGE, author="user")._replace(former=former)
        elif role != "session":
            yield Remark(line, "Of engram's relations only `supersedes` is kept, and without its reasons.")
        elif summary := take_text(fields, "summary"):
            started, ended = fields.take("started_at"), fields.take("ended_at")
            about = {"title": "Session summary", "session": word(fields.peek("id")), "updated_at": ended}
            session = _revision(line, "session", fields, kind="document", content=summary, created_at=started, **about)
            yield session._replace(former=former)
    others = [name for name, one in store.items() if one and name not in (*_LISTS, _MUTATIONS)]
    yield from header_remark(number, others)


def _former(fields: Fields, file: str, listed_in: str) -> tuple[str, str | None]:
    return str(jsonl.id_in_list(file, listed_in, fields.peek("id"))), word(fields.peek("project"))


def _after(mutation: dict[str, Any]) -> dict[str, Any]:
    """The entry as a mutation leaves it."""
    payload, at = parse_if_json(mutation.get("payload")), mutation.get("occurred_at")
    known = {"sync_id": mutation.get("entity_key"), "project": mutation.get("project"), "updated_at": at}
    said = {name: one for name, one in payload.items() if one} if isinstance(payload, dict) else {"content": payload}
    return known | ({"deleted_at": at or True} if mutation.get("op") == "delete" else {}) | said


def _is_a_replacement(relation: Fields) -> bool:
    return relation.peek("relation") == SUPERSEDES and relation.peek("judgment_status") in (None, "judged")


def _observation(number: int, fields: Fields, replaces: dict[str | None, list[Any]]) -> Revision:
    named, replaced = take_text(fields, "type"), replaces.get(word(fields.peek("sync_id")), [])
    return _revision(
        number,
        "observation",
        fields,
        kind=_KINDS.get(token(named), "fact"),
        category=named,
        # Not a key: several projects use one topic, and may be imported into one.
        tags=base.listed(take_text(fields, "topic_key")) or None,
        relations=[{"type": SUPERSEDES, "to": base.own_id("engram", one)} for one in replaced] or None,
    )


def _revision(number: int, role: str, fields: Fields, **mapped: Any) -> Revision:
    # `id` counts the rows of one database, so it does not tell those of two machines apart.
    row = "/".join(str(one or "") for one in (role, fields.take("id"), fields.peek("created_at")))
    own = base.own_id("engram", fields.peek("sync_id") or row)
    project = take_text(fields, "project")
    mapped.setdefault("content", take_text(fields, "content"))
    mapped["project"] = GLOBAL if token(fields.take("scope")) in ("personal", GLOBAL) else project
    found = base.found(number, fields, id=own, source="engram", **mapped).fields
    deleted = found.get("metadata", {}).get("deleted_at")
    return Revision(number, found, deleted or found.get("updated_at") or found.get("created_at"))


FORMAT = Format("engram", _recognises, _read)
