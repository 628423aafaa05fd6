"""ralph-orchestrator's `memories.md`: under a heading for each class, entries named `mem-<epoch>-<hex>`."""

import re
from collections import Counter
from collections.abc import Iterator

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Found, Item
from memoryd.transfer.formats.markdown import front_matter, memory_bank, outline
from memoryd.transfer.formats.markdown.outline import Section
from memoryd.transfer.formats.source import Source

_ENTRY = re.compile(r"(mem-(\d{1,19})(?:-\w{1,60}){0,8})[\s:-]*(.*)")
_COMMENT = re.compile(r"\s*<!--\s*((?:tags|created):.*)-->\s*", re.IGNORECASE)
_NEXT_LABEL = re.compile(r"\||,(?= ?(?:created|updated):)")
_QUOTE_MARK = re.compile(r"^ {0,3}> ?")
# These are meant to last, so none gets the kind `pattern`, which goes stale in a week.
_KINDS = {"patterns": "learning", "decisions": "decision", "fixes": "learning", "context": "fact"}
_FRAME = {"memories", *_KINDS}


def _recognises(source: Source) -> bool:
    if "mem-" not in source.head and "# Memories" not in source.head:
        return False
    headings = [one.heading for one in outline.sections(source.head.split("\n"))]
    return any(map(_ENTRY.fullmatch, headings)) or set(map(str.lower, headings)) >= _FRAME


def _read(source: Source) -> Iterator[Item]:
    seen: Counter[str] = Counter()
    for section in outline.sections(outline.lines_of(source)):
        if named := _ENTRY.fullmatch(section.heading):
            seen[named[1]] += 1  # agents make ids up, and repeat them
            yield from _entry(section, named, seen[named[1]])
        elif section.text or section.heading.lower() not in _FRAME:
            yield from memory_bank.of_section(section, memory_bank.file_name(source), {})


def _entry(section: Section, named: re.Match[str], occurrence: int) -> Iterator[Item]:
    name, epoch, title = named.groups()
    lines, said = [], dict[str, str]()
    for line in section.lines:
        if not said and (comment := _COMMENT.fullmatch(line)):
            for label, _, value in (part.partition(":") for part in _NEXT_LABEL.split(comment[1])):
                said[label.strip()] = ", ".join(filter(None, (said.get(label.strip()), value.strip())))
        else:
            lines.append(_QUOTE_MARK.sub("", line))
    values = field_values.Fields(said)
    day, exact = front_matter.time_in(values.peek("created")), front_matter.time_in(epoch)
    if day:
        values.take("created")
    elif values.peek("created") and not exact:
        yield front_matter.unclear_time(section.number, "created")
    group = section.path[-2] if len(section.path) > 1 else None
    text, tags = outline.trimmed(lines), field_values.labels(values.take("tags"))
    fields = field_values.record(
        {"id": name} | ({"class": group} if group else {}),
        values.rest(),
        id=f"ralph:{name}:{occurrence}",
        kind=_KINDS.get((group or "").lower(), "learning"),
        title=title or (None if text else name),
        content=text,
        tags=tags,
        updated_at=front_matter.time_in(values.peek("updated")),
        created_at=day if day and not (exact or "").startswith(day[:10]) else exact,
    )
    yield Found(section.number, fields)


FORMAT = Format("ralph-orchestrator", _recognises, _read)
