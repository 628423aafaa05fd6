"""Free Markdown, as in the memory banks of Cline and Roo: a document for each section."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any
from urllib.parse import unquote

from memoryd.schemas.values import MAX_CONTENT, MAX_ITEMS
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Item, Passage
from memoryd.transfer.formats.markdown import front_matter, outline
from memoryd.transfer.formats.markdown.outline import Section
from memoryd.transfer.formats.source import Source

_SUFFIXES = (".md", ".markdown", ".mdc", ".mdx")
# In these, a line that starts with `#` is a comment.
_CODE = (".py", ".sh", ".rb", ".ps1", ".yml", ".yaml", ".toml", ".ini", ".cfg", ".conf", ".env", ".csv", ".tsv")
_DAY = r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:\d\d)?)?"
_JSON = re.compile(r'\[?\s*\{(?![{%])|\[\s*("|$)')
_MARKUP = re.compile(rf"^(\[MEMORY BANK|#{{1,6}}[ \t]+\S|[-*+] +\S|\[{_DAY}\]|\*\*\S|(===+|---+) *$)", re.MULTILINE)
_DATED_HEADING = re.compile(rf"(?:^\W{{0,8}}|[\[(]|[-:\u2013\u2014] )({_DAY})(?!\d)")
_DATED_START = re.compile(rf"\W{{0,8}}(?:(?:date|created|timestamp)\W{{1,8}})?({_DAY})(?!\d)", re.IGNORECASE)
_UPDATED = re.compile(rf"^[^\w\n]{{0,8}}(?:last )?updated[^\w\n]{{1,8}}({_DAY})(?!\d)", re.IGNORECASE | re.MULTILINE)
_CODE_SPAN = re.compile(r"`[^`]*`")
_LINK = re.compile(
    r"\[\[(?P<name>[^\s\[\]|#][^\[\]|#\n]{0,200})(?:[|#][^\[\]\n]{0,200})?\]\]"
    r"|\]\((?:\./)?(?P<file>[^\[()/:#\n]{1,200}\.md)(?:#[^\[()\n]{0,200})?\)"
)


def file_name(source: Source) -> str:
    return source.name.rpartition("/")[2].removesuffix(".gz")


def link_name(file: str) -> str:
    """`[[retry-rules]]` means `retry_rules.md` too."""
    return field_values.spelling(file.removesuffix(".md"))


def links_in(sections: Iterable[Section]) -> list[str]:
    """The files beside this one that `[[name]]` and `[text](name.md)` point at."""
    prose = (_CODE_SPAN.sub("", text) for section in sections for text in section.prose)
    names = dict.fromkeys(one["name"] or unquote(one["file"]) for text in prose for one in _LINK.finditer(text))
    return list(islice(names, MAX_ITEMS))


def passages(number: int, file: str, text: str, fields: dict[str, Any], links: list[str]) -> Iterator[Passage]:
    """The text as one passage, or as several if it is too long for one record."""
    while True:
        end = len(text) if len(text) <= MAX_CONTENT else text.rfind("\n", 0, MAX_CONTENT) + 1 or MAX_CONTENT
        yield Passage(number, file, fields | {"kind": "document", "content": text[:end]}, links)
        if not (text := text[end:]):
            return


def of_section(section: Section, file: str, shared: dict[str, Any]) -> Iterator[Passage]:
    """A heading with only subheadings under it gets no record. It appears in their titles."""
    text = section.text
    if text or (section.path and not section.has_children):
        title = " > ".join(section.path) or file.rsplit(".", 1)[0] or None
        fields = shared | field_values.record(title=title, **_times(section.path, text))
        yield from passages(section.number, file, text, fields, links_in([section]))


def _times(path: tuple[str, ...], text: str) -> dict[str, Any]:
    dated = (_DATED_START.match(text), *map(_DATED_HEADING.search, reversed(path)))
    created, updated = (
        one and front_matter.time_in(one[1]) for one in (next(filter(None, dated), None), _UPDATED.search(text))
    )
    return {"created_at": created or updated, "updated_at": max(updated, created or updated) if updated else None}


def read(source: Source) -> Iterator[Item]:
    lines = outline.lines_of(source)
    front = front_matter.read(lines)
    shared, remarks = front_matter.as_fields(front, field_values.Fields(front.values))
    yield from remarks
    file = file_name(source)
    sections = outline.sections([""] * len(front.lines) + lines[len(front.lines) :])
    found = [one for section in sections for one in of_section(section, file, shared)]
    yield from found or of_section(Section(1, lines=lines), file, shared)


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
