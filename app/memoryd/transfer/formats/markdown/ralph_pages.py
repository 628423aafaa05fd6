"""The pages under `.ralph/memory/`, as Ralph and memoryd itself write them: a phase, an iteration or a handoff each."""

import json
import re
from collections.abc import Iterator
from typing import Any

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Found, Item
from memoryd.transfer.formats.markdown import front_matter, memory_bank, outline
from memoryd.transfer.formats.markdown.outline import Section
from memoryd.transfer.formats.source import Source

_HEADINGS = {
    "phase": re.compile(r"(?P<phase>.{1,200}) Phase Memory", re.IGNORECASE),
    "iteration": re.compile(r"Iteration (?P<iteration>\d{1,9}) \((?P<phase>.{1,200})\)", re.IGNORECASE),
    "handoff": re.compile(r"Session Handoff Memory", re.IGNORECASE),
}
_LABEL = re.compile(r"(?:[-*] )?\*\*([^*:]{1,40})(?:\*\*:|:\*\*)(.*)")
_TELLING_LABELS = ("completed", "iterations", "time", "progress", "session_id", "handoff_reason")
_COSTS = re.compile(r"\| (?:\*\*)?(Tokens|Cost)(?:\*\*)?:")
_NOTHING = re.compile(r"([-*] )?None( recorded)?", re.IGNORECASE)
_MARK = re.compile(r"<!-- memoryd: (\S+) -->\s*")
_ESCAPE = re.compile(r"^( *)\\(?=#|\*\*|```|~~~|<|---|===)", re.MULTILINE)
_BULLET = re.compile(r"^[-*] ", re.MULTILINE)
# The names under which a session's own records keep the same things.
_LISTS = {
    "key decisions": "decisions",
    "artifacts": "artifacts",
    "tasks completed": "completed",
    "tasks blocked": "blocked",
}
_TEXTS = {"summary": "summary", "error": "error", "task in progress": "task"}


def _opening(section: Section) -> dict[str, Any] | None:
    """What the heading says, if a page starts here. Free notes use such headings too, but not with the labels."""
    for kind, pattern in _HEADINGS.items():
        if (found := pattern.fullmatch(section.heading)) and any(map(_labels(section)[0].has, _TELLING_LABELS)):
            return {"kind": kind, **found.groupdict()}
    return None


def _labels(section: Section) -> tuple[field_values.Fields, list[str]]:
    """With the lines that are not labels."""
    values: dict[str, Any] = {}
    others = []
    for line in section.lines:
        if (label := _LABEL.fullmatch(line)) and (name := "_".join(label[1].lower().split())) not in values:
            values[name], *costs = map(str.strip, _COSTS.split(label[2]))
            values = field_values.record(values, dict(zip(map(str.lower, costs[::2]), costs[1::2], strict=True)))[
                "metadata"
            ]
        else:
            others.append(line)
    return field_values.Fields(values), others


def _recognises(source: Source) -> bool:
    if "**" not in source.head:
        return False
    first = next((one for one in outline.sections(source.head.split("\n")) if one.path), None)
    return first is not None and _opening(first) is not None


def _read(source: Source) -> Iterator[Item]:
    pages: list[tuple[dict[str, Any], list[Section]]] = []
    for section in outline.sections(outline.lines_of(source)):
        if opening := _opening(section):
            pages.append((opening, [section]))
        elif pages:
            pages[-1][1].append(section)
        else:
            yield from memory_bank.of_section(section, memory_bank.file_name(source), {})
    names: dict[str, int] = {}
    for opening, sections in pages:
        for item in _page(opening, sections):
            if isinstance(item, Found) and (name := item.fields.get("id")):
                names[name] = names.get(name, 0) + 1
                item.fields["id"] = f"ralph:{name}:{names[name]}"
            yield item


def _page(opening: dict[str, Any], sections: list[Section]) -> Iterator[Item]:
    head, last = sections[0], sections[-1]
    owner = next((mark[1] for line in last.lines if (mark := _MARK.fullmatch(line))), None)
    last.lines = [line for line in last.lines if not _MARK.fullmatch(line)]
    labels, others = _labels(head)
    kind = opening["kind"]
    when = "completed" if kind == "phase" else "time"
    if time := front_matter.time_in(labels.peek(when)):
        labels.take(when)
    elif labels.peek(when):
        yield front_matter.unclear_time(head.number, when)
    # Ralph says only whether there was progress; memoryd says what it was.
    summary = labels.take("progress") if labels.peek("progress") not in ("Yes", "No") else None
    parts, details = _body(sections[1:], is_escaped=owner is not None)
    phase = labels.take("phase") or opening.get("phase")
    fields = field_values.record(
        kind=kind,
        title=head.heading,
        content="\n\n".join(filter(None, (summary, outline.trimmed(others), *parts))),
        phase=phase.lower() if phase and kind == "phase" else phase,
        iteration=_number(opening.get("iteration") or labels.take("iteration")),
        session=labels.take("session_id"),
        created_at=time,
    )
    said = {
        "summary": summary,
        "reason": labels.take("handoff_reason"),
        "iterations": _number(labels.take("iterations")),
    }
    # Not the file's name: its number is used again after rotation.
    name = [fields.get(one) for one in ("kind", "session", "phase", "iteration", "created_at")]
    own_id = owner or (json.dumps(name) if time or "session" in fields else None)
    fields |= field_values.record(field_values.record(**said) | details, labels.rest(), id=own_id)
    yield Found(head.number, fields, copy_of=owner)


def _body(sections: list[Section], *, is_escaped: bool) -> tuple[list[str], dict[str, Any]]:
    parts, details = [], dict[str, Any]()
    for section in sections:
        name, text = section.heading.lower(), _ESCAPE.sub(r"\1", section.text) if is_escaped else section.text
        if _NOTHING.fullmatch(text):
            continue
        parts.append(f"{section.heading}:\n{text}".rstrip())
        if name in _LISTS:
            details[_LISTS[name]] = [one.strip().replace("\n  ", "\n") for one in _BULLET.split(text) if one.strip()]
        elif name in _TEXTS:
            details[_TEXTS[name]] = text
    return parts, details


def _number(text: str | None) -> int | str | None:
    return int(text) if text and text.isdecimal() and len(text) < 10 else text


FORMAT = Format("ralph", _recognises, _read)
