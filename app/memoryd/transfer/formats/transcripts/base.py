"""What the readers of transcripts share. No host fixes its format, so any field may be missing or of any type."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from memoryd.capture.exchanges import Turn
from memoryd.system.text import made_storable
from memoryd.transfer.formats.entries import Remark
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

Json = dict[str, Any]


@dataclass
class Draft:
    """A turn whose lines are still being read."""

    number: int
    turn: Turn
    reply: str = ""
    edits: dict[str, list[str]] = field(default_factory=dict)
    """By the id of the tool call, so that one which failed can be taken out."""

    def finished(self) -> tuple[int, Turn]:
        files = [file for files in self.edits.values() for file in files]
        return self.number, self.turn._replace(reply=self.reply, files=files)


def objects_in(source: Source, remarks: list[Remark]) -> Iterator[tuple[int, Json]]:
    """A line that cannot be read is no error: the host may be writing it now, and the user cannot mend it."""
    for one in source.values():
        if isinstance(one, BadLine):
            remarks.append(Remark(one.number, f"It is passed over: it {one.reason}"))
        elif isinstance(one.value, dict):
            yield one.number, one.value


def text_at(value: Json, name: str) -> str:
    found = value.get(name)
    return made_storable(found) if isinstance(found, str) else ""


def object_at(value: Json, name: str) -> Json:
    found = value.get(name)
    return found if isinstance(found, dict) else {}


def blocks_of(content: Any) -> list[Json]:
    """A message's content is a text or a list of blocks."""
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [one for one in content if isinstance(one, dict)] if isinstance(content, list) else []


def texts_of(content: Any) -> list[str]:
    return [text_at(one, "text") for one in blocks_of(content) if text_at(one, "type").lower().endswith("text")]


def time_at(line: Json) -> str | None:
    try:
        moment = datetime.fromisoformat(text_at(line, "timestamp"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC).isoformat()
    except (ValueError, OverflowError):
        return None
