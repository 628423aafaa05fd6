"""The formats that can be exported. All but JSONL are made from it, in memory."""

import io
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from pydantic import ConfigDict

from memoryd.errors import TooLargeError
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import ExportFormat
from memoryd.transfer.formats.json import native
from memoryd.transfer.formats.markdown import markdown_export
from memoryd.transfer.formats.toon import toon_export

MAX_CONVERTED = 32 * 2**20

Writer = Callable[[Sequence[Record], Mapping[str, Sequence[Record]]], Iterator[str]]


class Exported(NamedTuple):
    media_type: str
    suffix: str
    write: Writer | None


EXPORTS: dict[ExportFormat, Exported] = {
    "jsonl": Exported(native.MEDIA_TYPE, ".jsonl", None),
    "markdown": Exported(markdown_export.MEDIA_TYPE, ".md", markdown_export.write),
    "toon": Exported(toon_export.MEDIA_TYPE, ".toon", toon_export.write),
}


class _Line(Record):
    """A record with the other fields of its line, which every format keeps."""

    model_config = ConfigDict(extra="allow")


def converted(pieces: Iterable[bytes], format: ExportFormat) -> Iterator[bytes]:
    """Convert a JSONL export to `format`."""
    write = EXPORTS[format].write
    if write is None:
        yield from pieces
        return
    lines = io.BytesIO()
    for piece in pieces:
        if lines.tell() + len(piece) > MAX_CONVERTED:
            raise TooLargeError(
                f"An export as {format} may hold {MAX_CONVERTED // 2**20} MB of records, so that it can be imported "
                "again. Narrow it to a project, or export JSONL, which has no limit."
            )
        lines.write(piece)
    lines.seek(0)
    records, history = [], {}
    for fields in map(json.loads, lines):
        del fields["format_version"]
        history[fields["id"]] = [_Line.model_validate(one) for one in fields.pop("history", ())]
        records.append(_Line.model_validate(fields))
    yield from (part.encode() for part in write(records, history))
