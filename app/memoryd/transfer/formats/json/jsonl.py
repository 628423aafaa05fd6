"""Any JSON whose objects hold a text. Those that memoryd wrote are handed to `native`."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import SUPERSEDES
from memoryd.schemas.values import MAX_CONTENT
from memoryd.transfer.formats import field_values, prose, retirement, times
from memoryd.transfer.formats.entries import Deletion, Format, Found, Item, Remark, some_of
from memoryd.transfer.formats.json import native, unwrap, vector_stores
from memoryd.transfer.formats.json.unwrap import KEPT_KINDS, LESSER_TEXT_FIELDS, TEXT_FIELDS, Unwrapped
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

TIME_NAMES = {names[0]: names[1:] for names in (times.CREATED, times.UPDATED)}

_COUNTER = re.compile(r"[0-9]{1,9}")
# Not `rules` or `preferences`: those would be in every context, and many a settings file has such a name.
_KIND_IN_A_FILE_NAME = re.compile(r"(?<![a-z])(decisions?|facts|learnings|lessons|memories)(?![a-z])")
_OTHER_NAMES = {
    "tags": ("labels",),
    "title": ("subject",),
    "author": ("created_by", "agent", "agent_id"),
    "session": ("session_id",),
    "paths": ("files", "related_files"),
}


def entries(number: int, value: dict[str, Any], file: str = "") -> Iterator[Item]:
    """What one JSON object stands for: an entry, or those that it wraps. `file` is the name of its file."""
    return _converted(unwrap.objects_in(number, vector_stores.plain(value), _stem(file)))


def row_entry(number: int, cells: dict[str, str], file: str) -> Item:
    """A row of a table. All its words go into the text, since a table has no place for metadata."""
    return _entry(number, cells, None, _stem(file), labels_too=True)


def id_in_list(file: str, name: str, own_id: Any) -> Any:
    """The id of an entry in a wrapper's list, or at the top of its file if `name` is empty."""
    return field_values.text(_within(f"{_stem(file)}/{name}" if name else _stem(file), own_id))


def _stem(file: str) -> str:
    return file.rpartition("/")[2].removesuffix(".gz").rsplit(".", 1)[0]


def listed_entries(items: Iterable[tuple[int, Any]], name: str) -> Iterator[Item]:
    """The items of the list that has this name, each with its line."""
    return _converted(unwrap.listed(items, name))


def _converted(objects: Iterable[Unwrapped | BadLine | Remark]) -> Iterator[Item]:
    return (_entry(*one) if isinstance(one, Unwrapped) else one for one in objects)


def _entry(
    number: int,
    value: dict[str, Any],
    kind: str | None,
    place: str,
    whole: dict[str, Any] | None = None,
    *,
    labels_too: bool = False,
) -> Item:
    fields = field_values.Fields(value)
    own_id, is_bare = fields.peek("id"), len(value) == 2 or fields.has("format_version")
    if fields.peek("deleted") is True and isinstance(own_id, str) and is_bare:
        return Deletion(number, _within(place, own_id))
    if fields.peek("format_version"):
        return native.item(number, value)
    plain = _with_ids_within(place, native.coerced(_foreign(fields, kind)))
    found, rest = plain, fields.rest()
    if plain.get("history") and "version" not in plain:  # another tool's history is no list of our versions
        rest["history"] = plain["history"]
        found = field_values.record(rest={"history": plain["history"]}, **(plain | {"history": None}))
    found = _with_text_of(rest, found, labels_too=labels_too) | _inferred(fields, plain, place)
    if found.get("content") and isinstance(name := fields.peek("name"), str) and _describes(value):
        found.setdefault("title", name)
    has_text = found.get("content") or _is_text(found.get("title"))
    is_a_tool_call = found.get("kind") == MESSAGE and value.get("metadata")
    if not has_text and not is_a_tool_call and not ("id" in found and any(map(retirement.is_a_mark, value))):
        return BadLine(number, _why_no_text(list(value)))
    for key in place.split("/")[1:]:
        if mark := retirement.of_list(key):
            found = field_values.record(rest=mark, **found)
    # What is inferred may change from one release to the next, and must not make an entry a new one.
    return Found(
        number, found, known_by=plain, whole=whole and native.coerced(_foreign(field_values.Fields(whole), kind))
    )


def _with_text_of(rest: dict[str, Any], found: dict[str, Any], *, labels_too: bool) -> dict[str, Any]:
    """Prose in fields that memoryd does not have, such as `rationale`, is added to the content."""
    content = found.get("content", "")
    rest = {name: one for name, one in rest.items() if not retirement.is_a_mark(name)}
    if not rest or not isinstance(content, str):
        return found
    lines = prose.labelled_lines(rest, besides=f"{found.get('title', '')}\n{content}", labels_too=labels_too)
    longer = "\n".join(filter(None, (content, *lines)))
    return found | {"content": longer} if lines and len(longer) <= MAX_CONTENT else found


def _inferred(rest: field_values.Fields, found: dict[str, Any], place: str) -> dict[str, Any]:
    """The fields that an entry does not name, but implies."""
    inferred: dict[str, Any] = {}
    in_the_name = _KIND_IN_A_FILE_NAME.search(place.partition("/")[0].lower())
    signs = (
        *(found.get("category"), rest.peek("type"), rest.peek("memory_type")),
        *("decision" if rest.has("decision") else None, in_the_name and in_the_name[0]),
    )
    inferred["kind"] = next(filter(None, map(unwrap.kind_called, signs)), None)
    inferred["id"] = rest.peek("uuid") if isinstance(rest.peek("uuid"), str) else None
    began = filter(None, (times.parsed(rest.peek(name)) for name in ("valid_at", "create_time", "created_time")))
    inferred["created_at"] = next((one.isoformat() for one in began), None)
    replaced = field_values.labels(field_values.text(rest.peek("supersedes")))
    if isinstance(replaced, list) and replaced and field_values.prose(replaced):
        inferred["relations"] = [{"type": SUPERSEDES, "to": _within(place, one)} for one in replaced]
    return {name: one for name, one in inferred.items() if one is not None and name not in found}


def _why_no_text(names: list[str]) -> str:
    near = (one for name in names[:20] for one in get_close_matches(name[:40].lower(), TEXT_FIELDS, cutoff=0.8))
    hint = next(
        (f"; did you mean {one}?" if one not in names else f"; {one} is blank, or is no text" for one in near), ""
    )
    found = f"has only {some_of(names)}" if names else "is blank"
    return f"needs one of {', '.join(TEXT_FIELDS)} or title, and {found}{hint}"


def _with_ids_within(place: str, found: dict[str, Any]) -> dict[str, Any]:
    if "id" in found:
        found["id"] = _within(place, found["id"])
    if isinstance(relations := found.get("relations"), list):
        found["relations"] = [
            one | {"to": _within(place, one["to"])} if isinstance(one, dict) and "to" in one else one
            for one in relations
        ]
    return found


def _within(place: str, own_id: Any) -> Any:
    """Prefix a numeric id with its file and list, since each of those may count from 1."""
    name = field_values.text(own_id)
    return f"{place[-150:]}#{name}" if place and isinstance(name, str) and _COUNTER.fullmatch(name) else own_id


def _describes(value: dict[str, Any]) -> bool:
    """Whether the text is about something that it need not name."""
    fields = field_values.Fields(value)
    return fields.has("summary") or fields.has("description")


def _is_text(value: Any) -> bool:
    return bool(field_values.prose(field_values.text(value)))


def _foreign(fields: field_values.Fields, usual_kind: str | None) -> dict[str, Any]:
    holder = next((name for name in TEXT_FIELDS if _is_text(fields.peek(name))), None) or next(
        (name for name in (*KEPT_KINDS, *LESSER_TEXT_FIELDS) if field_values.prose(fields.peek(name))), None
    )
    content = fields.take(holder) if holder else None
    named = fields.peek("type")
    kept = KEPT_KINDS.get(named.casefold() if isinstance(named, str) else "") or KEPT_KINDS.get(holder or "")
    found = {"content": field_values.prose(content) or content, "kind": fields.take("kind") or kept or usual_kind}
    if fields.has("version", "created_at", "updated_at", "stale"):  # a record as the REST API gives it
        for name in native.COMPUTED:
            fields.take(name)
    fields.take("dedup")
    fields.take(*(name for name in TEXT_FIELDS if fields.peek(name) == ""))
    for name in fields.rest():
        if (ours := native.FIELDS.get(field_values.spelling(name))) and ours not in found:
            found[ours] = fields.take(name)
    for name, others in _OTHER_NAMES.items():
        if found.get(name) is None:
            found[name] = fields.take(*others)
    found |= {name: fields.take_time(name, *others) for name, others in TIME_NAMES.items() if found.get(name) is None}
    return field_values.record(rest=fields.rest(), **found)


def _recognises(source: Source) -> bool:
    return (
        bool(source.first_objects)
        or source.head.lstrip().startswith(("{", "["))
        or source.name.endswith((".jsonl", ".json"))
    )


def _read(source: Source) -> Iterator[Item]:
    for item in source.values():
        yield from [item] if isinstance(item, BadLine) else entries(*item, source.name)


FORMAT = Format("jsonl", _recognises, _read, has_local_ids=True)
