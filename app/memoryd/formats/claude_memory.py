"""Claude Code's memory: topic files with front matter, and the `MEMORY.md` that lists them or holds the notes."""

from collections.abc import Iterator

from memoryd.formats import front_matter, loose, markdown_bank, outline
from memoryd.formats.entries import Format, Item
from memoryd.formats.source import Source


def _is_topic(values: loose.Fields) -> bool:
    return sum(map(values.has, ("name", "description", "type"))) >= 2


def _recognises(source: Source) -> bool:
    front = front_matter.read(source.head.split("\n"))
    return _is_topic(loose.Fields(front.values)) or markdown_bank.file_name(source) == "MEMORY.md"


def _read(source: Source) -> Iterator[Item]:
    lines = outline.lines_of(source)
    front = front_matter.read(lines)
    values = loose.Fields(front.values)
    if not _is_topic(values):
        yield from markdown_bank.read(source)
        return
    name, description = (
        values.take(one) if isinstance(values.peek(one), str) else None for one in ("name", "description")
    )
    fields, remarks = front_matter.as_fields(front, values)
    yield from remarks
    tags = fields.get("tags", [])
    if isinstance(type_ := values.peek("type"), str) and type_.strip() and isinstance(tags, list):
        fields["tags"] = [type_, *(one for one in tags if one != type_)]
    body = lines[len(front.lines) :]
    file = markdown_bank.file_name(source) or (f"{name}.md" if name else "")
    text = "\n\n".join(filter(None, (description and description.strip(), outline.trimmed(body))))
    fields |= loose.record(title=name or file.removesuffix(".md") or None)
    alias = markdown_bank.link_name(name or file)
    links = [one for one in markdown_bank.links_in(outline.sections(body)) if markdown_bank.link_name(one) != alias]
    for passage in markdown_bank.passages(1, file, text, fields, links):
        yield passage if alias == markdown_bank.link_name(file) else passage._replace(alias=alias)


FORMAT = Format("claude-memory", _recognises, _read)
