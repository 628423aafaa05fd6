"""How a block looks."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import toon_format

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.queries import ContextFormat
from memoryd.schemas.records import Record
from memoryd.system.framing import CLOSE, OPEN, defused, entry_line
from memoryd.system.silent_turns import or_metadata

_LONGEST_LABEL = 160
_LONGEST_OPENING = 60
_LONG_WORD = 20


class Entry(NamedTuple):
    section: str
    record: Record
    text: str
    shared_by: str | None = None
    """Whose it is, if not the reader's."""


class Layout(Protocol):
    frame: str
    """What a body costs before its first entry."""

    def heading(self, section: str) -> str:
        """What the first entry of a section adds, beyond its own line."""

    def line(self, entry: Entry) -> str: ...

    def body(self, entries: Sequence[Entry]) -> str: ...


class Markdown:
    frame = ""

    def heading(self, section: str) -> str:
        return f"## {section}\n"

    def line(self, entry: Entry) -> str:
        record = entry.record
        text = f"{label}: {entry.text}" if (label := _label(entry)) else entry.text
        return entry_line(one_line(record.id), _date(record), text)

    def body(self, entries: Sequence[Entry]) -> str:
        return "".join(
            self.heading(entry.section) * (index == 0 or entries[index - 1].section != entry.section) + self.line(entry)
            for index, entry in enumerate(entries)
        )


class Toon:
    frame = "records[100]{section,id,date,kind,text}:\n"

    def heading(self, section: str) -> str:
        return ""

    def line(self, entry: Entry) -> str:
        return self.body([entry]).partition("\n")[2]

    def body(self, entries: Sequence[Entry]) -> str:
        rows = [
            {
                "section": entry.section,
                "id": entry.record.id,
                "date": _date(entry.record),
                "kind": _label(entry),
                "text": entry.text,
            }
            for entry in entries
        ]
        return (
            toon_format.encode({"records": [{name: defused(value) for name, value in row.items()} for row in rows]})
            + "\n"
        )


LAYOUTS: dict[ContextFormat, Layout] = {"markdown": Markdown(), "toon": Toon()}


def block(layout: Layout, entries: Sequence[Entry], *, omitted: int) -> str:
    return OPEN + layout.body(entries) + footer(omitted) if entries else ""


def footer(omitted: int) -> str:
    return (f"{omitted} more left out.\n" if omitted else "") + CLOSE


def text_of(record: Record) -> str:
    return or_metadata(record.content.strip() or record.title or "", record.metadata)


def headline(record: Record) -> str:
    if name := record.title or record.key:
        return one_line(name)
    return one_line(record.content.strip().partition("\n")[0], _LONGEST_OPENING)


def title_prefix(record: Record) -> str:
    title = one_line(record.title or "")
    return f"{title}: " if title and record.content.strip() else ""


def _label(entry: Entry) -> str:
    label = _kind_or_author(entry.record)
    return f"{label} (shared by {defused(one_line(entry.shared_by))})".lstrip() if entry.shared_by else label


def _kind_or_author(record: Record) -> str:
    if record.kind == MESSAGE:
        # Never bare, or a message that starts "rule:" would read as one.
        author = defused(one_line(record.author or "")) or record.kind
        return "" if record.content.startswith(f"{author}:") else author
    key = None if record.session and record.key and record.session in record.key else record.key
    details = ", ".join(filter(None, (key, record.status, record.severity, record.assignee)))
    return one_line(f"{record.kind} ({details})" if details else record.kind)


def _date(record: Record) -> str:
    return record.updated_at.date().isoformat()


def one_line(text: str, longest: int = _LONGEST_LABEL) -> str:
    line = " ".join(text.split())
    if len(line) <= longest:
        return line
    space = line.rfind(" ", longest - _LONG_WORD, longest + 1)
    return line[: space if space > 0 else longest] + "…"
