"""Free Markdown, as in memory banks, decision records and notes: a document for each section."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from memoryd.schemas.values import MAX_CONTENT
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Item, Passage
from memoryd.transfer.formats.markdown import front_matter, labels, outline
from memoryd.transfer.formats.markdown.outline import Section
from memoryd.transfer.formats.source import Source

_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx")
# In these, a line that starts with `#` is a comment.
_CODE = (".py", ".sh", ".rb", ".ps1", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".env", ".csv", ".tsv")
_JSON = re.compile(r'\[?\s*\{(?![{%])|\[\s*("|$)')
_MARKUP = re.compile(
    rf"^(\[MEMORY BANK|#{{1,6}}[ \t]+\S|[-*+] +\S|\[{labels.DAY}\]|\*\*\S|(===+|---+) *$)", re.MULTILINE
)


def file_name(source: Source) -> str:
    return source.name.rpartition("/")[2].removesuffix(".gz")


def passages(number: int, file: str, text: str, fields: dict[str, Any], names: Sequence[str] = ()) -> Iterator[Passage]:
    """The text as one passage, or as several if it is too long for one record."""
    while True:
        end = len(text) if len(text) <= MAX_CONTENT else text.rfind("\n", 0, MAX_CONTENT) + 1 or MAX_CONTENT
        yield Passage(number, file, {"kind": "document"} | fields | {"content": text[:end]}, names)
        if not (text := text[end:]):
            return


def of_section(section: Section, file: str, shared: dict[str, Any]) -> Iterator[Passage]:
    """A heading with only subheadings under it gets no record. It appears in their titles."""
    text = section.text
    if text or (section.path and not section.has_children):
        title = " > ".join(section.path) or file.rsplit(".", 1)[0] or None
        times = labels.times_of(section, shared.get("created_at"))
        yield from passages(section.number, file, text, shared | field_values.record(title=title, **times))


def read(source: Source) -> Iterator[Item]:
    lines = outline.lines_of(source)
    front = front_matter.read(lines)
    shared, remarks = front_matter.as_fields(front, field_values.Fields(front.values))
    file = file_name(source)
    sections = list(outline.sections([""] * len(front.lines) + lines[len(front.lines) :]))
    stated, unclear = labels.of_sections(sections, file)
    yield from (*remarks, *unclear)
    found: list[Passage] = []
    for section, (date, status) in zip(sections, stated, strict=True):
        date = date or shared.get("created_at") or labels.date_in_name(file)
        found += of_section(section, file, shared | field_values.record(created_at=date, status=status))
    if not (found := found or list(of_section(Section(1, lines=lines), file, shared))):
        return
    first = found[0]
    titles = [one.heading for one in sections if len(one.path) == 1]
    names = [*front_matter.names(front), *(titles if len(titles) == 1 else ())]
    text = front_matter.with_its_text(first.fields["content"], first.fields)
    yield from passages(first.number, file, text, first.fields, names)
    yield from found[1:]


def is_named_so(source: Source) -> bool:
    return file_name(source).lower().endswith(_SUFFIXES)


def _recognises(source: Source) -> bool:
    if is_named_so(source):
        return True
    head = source.head
    if file_name(source).lower().endswith(_CODE) or head.startswith("#!") or "\x00" in head:
        return False
    first = next((line for line in map(str.strip, head.split("\n")) if line and not line.startswith("#")), "")
    # JSON may open with a comment, but has no headings below that.
    is_json = _JSON.match(first) and not (head.lstrip().startswith("#") and "\n## " in head)
    return not is_json and bool(_MARKUP.search(head))


FORMAT = Format("markdown-bank", _recognises, read)
