"""Claude Code's memory: topic files with front matter, and the `MEMORY.md` that lists them or holds the notes."""

from collections.abc import Iterator

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Item
from memoryd.transfer.formats.markdown import front_matter, labels, memory_bank, outline
from memoryd.transfer.formats.source import Source

_FEEDBACK = "feedback"
"""The type of a topic that holds how the user wants the work done."""


def _is_topic(values: field_values.Fields) -> bool:
    return sum(map(values.has, ("name", "description", "type"))) >= 2


def _recognises(source: Source) -> bool:
    front = front_matter.read(source.head.split("\n"))
    return _is_topic(field_values.Fields(front.values)) or memory_bank.file_name(source) == "MEMORY.md"


def _read(source: Source) -> Iterator[Item]:
    lines = outline.lines_of(source)
    front = front_matter.read(lines)
    values = field_values.Fields(front.values)
    if not _is_topic(values):
        yield from memory_bank.read(source)
        return
    name, description = (
        values.take(one) if isinstance(values.peek(one), str) else None for one in ("name", "description")
    )
    fields, remarks = front_matter.as_fields(front, values)
    yield from remarks
    tags = fields.get("tags", [])
    if isinstance(type_ := values.peek("type"), str) and type_.strip() and isinstance(tags, list):
        fields["tags"] = [type_, *(one for one in tags if one != type_)]
    if isinstance(type_, str) and type_.strip().lower() == _FEEDBACK:
        fields["kind"] = "preference"
    file = memory_bank.file_name(source) or (f"{name}.md" if name else "")
    title = values.peek("title") if isinstance(values.peek("title"), str) else None
    fields = field_values.record(created_at=labels.date_in_name(file)) | fields
    fields |= field_values.record(title=name or title or file.removesuffix(".md") or None)
    body = outline.trimmed(lines[len(front.lines) :])
    text = front_matter.with_its_text("\n\n".join(filter(None, (description and description.strip(), body))), fields)
    yield from memory_bank.passages(1, file, text, fields, front_matter.names(front))


FORMAT = Format("claude-memory", _recognises, _read)
