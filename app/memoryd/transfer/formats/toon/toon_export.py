"""memoryd's records as public TOON, and back.

TOON is compact only for rows of plain values under one header, and records differ in their fields. So each run of
records becomes `shared` (what all of them say), `records` (a table, null where a record says nothing) and `details`
(what fits no cell, by id).
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import toon_format

from memoryd.schemas.records import Record
from memoryd.system.json_text import compact_json
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.json.native import FORMAT_VERSION

MEDIA_TYPE = "text/toon"
MARKER = "memoryd_format_version"

_ROWS_IN_A_TABLE = 200
_METADATA_AS_JSON = "metadata_json"

_Fields = dict[str, Any]


def write(records: Sequence[Record], history: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    """Pieces that join into one document. `history` holds each record's earlier versions, oldest first, by its id."""
    yield toon_format.encode({MARKER: FORMAT_VERSION}) + "\n"
    for number, start in enumerate(range(0, len(records), _ROWS_IN_A_TABLE), 1):
        run = records[start : start + _ROWS_IN_A_TABLE]
        for metadata_as_json in (False, True):
            part = {f"part_{number}": _part([_fields(one, history.get(one.id, ()), metadata_as_json) for one in run])}
            text = toon_format.encode(part)
            # TOON writes 1.0 as 1, and gives the objects of a table one order of keys. Metadata must keep both.
            if metadata_as_json or _all_metadata(toon_format.decode(text)) == _all_metadata(part):
                break
        yield text + "\n"


def records_in(part: Any) -> list[_Fields]:
    """The records of one decoded part, as JSONL would hold them. A part of another shape is a ValueError."""
    match part:
        case {"records": list(rows), **rest} if rest.keys() <= {"shared", "details"}:
            shared: Any = rest.get("shared", {})
            details = rest.get("details", [])
            if isinstance(details, list) and all(isinstance(one, dict) for one in (shared, *rows, *details)):
                by_id = {str(one.get("id")): one for one in details}
                return [_restored(shared | _said(row) | by_id.get(str(row.get("id")), {})) for row in rows]
    raise ValueError("must hold a table named records, and may hold shared and details")


def _fields(record: Record, earlier: Sequence[Record], metadata_as_json: bool) -> _Fields:
    fields: _Fields = json.loads(record.to_json())
    if record.updated_at == record.created_at:
        del fields["updated_at"]
    if metadata_as_json and record.metadata:
        fields[_METADATA_AS_JSON] = compact_json(fields.pop("metadata"))
    if earlier:
        fields["history"] = [_fields(one, (), metadata_as_json) for one in earlier]
    return fields


def _part(records: list[_Fields]) -> _Fields:
    for fields in records:
        for name in fields.keys() & {"tags", "paths"}:
            if field_values.labels(joined := ", ".join(fields[name])) == fields[name]:
                fields[name] = joined
    shared: _Fields = {}
    rows: list[_Fields] = [{} for _ in records]
    details: list[_Fields] = [{"id": fields["id"]} for fields in records]
    for name in dict.fromkeys(chain(Record.model_fields, *records)):
        column = [fields.get(name) for fields in records]
        if name not in ("id", "title", "content") and len(set(map(repr, column))) == 1:
            shared |= _said({name: column[0]})
            continue
        cells = column if _are_alike(column) else [value if _is_plain(value) else None for value in column]
        is_used = any(cell is not None for cell in cells)
        for row, detail, cell, value in zip(rows, details, cells, column, strict=True):
            if is_used:
                row[name] = cell
            if cell is not value:
                detail[name] = value
    details = [one for one in details if len(one) > 1]
    return {name: value for name, value in {"shared": shared, "records": rows, "details": details}.items() if value}


def _is_plain(value: Any) -> bool:
    return not isinstance(value, dict | list)


def _are_alike(column: list[Any]) -> bool:
    """Objects with the same keys and plain values make a group of columns."""
    return all(
        isinstance(one, dict) and list(one) == list(column[0]) and all(map(_is_plain, one.values())) for one in column
    )


def _said(fields: _Fields) -> _Fields:
    return {name: value for name, value in fields.items() if value is not None}


def _restored(fields: _Fields) -> _Fields:
    fields = _said(fields)
    if _METADATA_AS_JSON in fields:
        try:
            fields["metadata"] = json.loads(fields[_METADATA_AS_JSON])
        except (TypeError, ValueError, RecursionError):
            fields["metadata"] = fields[_METADATA_AS_JSON]  # to be refused, with its record's line
        del fields[_METADATA_AS_JSON]
    if isinstance(history := fields.get("history"), list):
        fields["history"] = [_restored(one) if isinstance(one, dict) else one for one in history]
    return fields


def _all_metadata(parts: _Fields) -> str:
    records = [record for part in parts.values() for record in records_in(part)]
    return json.dumps([one.get("metadata") for record in records for one in (record, *record.get("history", ()))])
