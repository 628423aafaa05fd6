"""The formats that can be exported. All but JSONL are made from it, in memory."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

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


def converted(lines: Iterable[bytes], format: ExportFormat) -> Iterator[bytes]:
    """Convert the lines of a JSONL export to `format`."""
    write = EXPORTS[format].write
    if write is None:
        yield from lines
        return
    records, history, size = [], {}, 0
    for line in lines:
        if (size := size + len(line)) > MAX_CONVERTED:
            raise TooLargeError(
                f"An export as {format} may hold {MAX_CONVERTED // 2**20} MB of records, so that it can be imported "
                "again. Narrow it to a project, or export JSONL, which has no limit."
            )
        fields = json.loads(line)
        records.append(record := Record.model_validate(fields))
        if "history" in fields:
            history[record.id] = [Record.model_validate(one) for one in fields["history"]]
    yield from (part.encode() for part in write(records, history))
