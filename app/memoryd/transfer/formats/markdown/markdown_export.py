"""Records as Markdown that a person can read, edit and import again.

What is shown is said once, so editing it edits the record. The rest of a record is JSON in the comment that opens it.
"""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from memoryd.schemas.records import Record
from memoryd.system.json_text import compact_json
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Format, Item, Remark
from memoryd.transfer.formats.json import jsonl, native
from memoryd.transfer.formats.lines import BadLine, Line
from memoryd.transfer.formats.source import Source

MEDIA_TYPE = "text/markdown"

_HEADER = "<!-- memoryd export. Edit titles, quoted text and listed fields, then import with on_conflict=replace. -->"
_ORDER = "export_order"
"""A record's place in the order of writing, which decides between records of one time."""
_LISTS = ("tags", "paths")
_SHOWN = (
    *("key", "status", "assignee", "priority", "severity", "category", "author", "source", "sha", "pr_number"),
    *(*_LISTS, "pinned", "created_at", "expires_at", "archived_at"),
)
_OURS = re.compile(r"^<!-- (memoryd export\b|record \{.*\"format_version\")", re.MULTILINE)
_GROUP = re.compile(
    r"# Project: (?P<scope>.*)|## (?P<phase>Phase: .*|No phase\s*$)|### Kind: (?P<kind>.*)"
    r"|#### (?P<topic>Topic: .*|No topic\s*$)"
)
_SCOPE = re.compile(r"(.{1,200}) \(user (.{1,200})\)")
_TITLE = re.compile(r"#{1,6}[ \t](.*)")
_COMMENT = re.compile(r"<!-- (record|earlier) (.*)")
_FIELD = re.compile(rf"[-*+] +({'|'.join(_SHOWN)}):(.*)")
_IS_JSON = re.compile(r'["\[]|(0|[1-9][0-9]*)\Z')
_REFERENCE = re.compile(r"&#(\d{1,5});")
_UNSAFE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028\u2029\ufeff]|&(?=#\d)"
    r"|\s\Z"  # editors trim it
    # HTML that would hide or enclose the rest of the page, or end the quote early.
    r"|<(?=[!?]|/?(?:script|style|textarea|pre|title|xmp|plaintext|iframe|no(?:script|embed|frames)|template|select"
    r"|blockquote|details|div|table|h\d)\b)",
    re.IGNORECASE,
)
_UNSAFE_IN_A_HEADING = re.compile(r"\A\s|#\Z")
_UNSAFE_IN_JSON = {code: f"\\u{code:04x}" for code in (*b"<>", 0x85, 0x2028, 0x2029)}


def write(records: Sequence[Record], history: Mapping[str, Sequence[Record]]) -> Iterator[str]:
    """`records` are in the order of writing. `history` holds earlier versions by id, oldest first."""
    yield f"{_HEADER}\n"
    before: tuple[str, ...] = ()
    for order, record in sorted(enumerate(records, 1), key=lambda one: _place(one[1])):
        groups = _groups(record)
        for depth, heading in enumerate(groups, 1):
            if groups[:depth] != before[:depth]:
                yield f"\n{'#' * depth} {_heading(heading)}\n"
        before = groups
        yield from (f"\n{block}\n" for block in _blocks(record, order, history.get(record.id, ())) if block)


def _topic(record: Record) -> str:
    return record.tags[0] if record.tags else ""


def _place(record: Record) -> tuple[Any, ...]:
    """Records without a title come first, or they would seem to belong under the title above them."""
    group = record.user, record.project, record.phase or "", record.kind, _topic(record)
    return *group, record.title is not None, record.created_at, record.id


def _groups(record: Record) -> tuple[str, ...]:
    return (
        f"Project: {record.project} (user {record.user})",
        f"Phase: {record.phase}" if record.phase else "No phase",
        f"Kind: {record.kind}",
        f"Topic: {_topic(record)}" if record.tags else "No topic",
    )


def _blocks(record: Record, order: int, earlier: Sequence[Record]) -> Iterator[str]:
    fields = json.loads(record.to_json())
    title, content = fields.pop("title", ""), fields.pop("content", "")
    shown = [f"- {name}: {_value(fields.pop(name))}" for name in _SHOWN if name in fields]
    comments = [
        f"<!-- record {_json(fields | {_ORDER: order, 'format_version': native.FORMAT_VERSION})} -->",
        *(f"<!-- earlier {_json(json.loads(one.to_json()))} -->" for one in earlier),
    ]
    yield "\n".join(comments)
    yield title and f"##### {_heading(title)}"
    yield content and "\n".join(f"> {_escaped(line)}" if line else ">" for line in content.split("\n"))
    yield "\n".join(shown)


def _json(value: Any) -> str:
    return compact_json(value).translate(_UNSAFE_IN_JSON)


def _value(value: Any) -> str:
    """Plain where that reads back the same, and otherwise JSON."""
    items = value if isinstance(value, list) else [value]
    plain = all(isinstance(one, str) and one.isprintable() and one == one.strip() and "<" not in one for one in items)
    if not plain or (items is value and "," in "".join(items)) or _IS_JSON.match(items[0]):
        return _json(value)
    return ", ".join(items)


def _reference(found: re.Match[str]) -> str:
    return f"&#{ord(found[0])};"


def _escaped(line: str) -> str:
    return _UNSAFE.sub(_reference, line)


def _heading(text: str) -> str:
    return _UNSAFE_IN_A_HEADING.sub(_reference, _escaped(text))


def _unescaped(line: str) -> str:
    return _REFERENCE.sub(lambda found: chr(int(found[1])), line)


@dataclass
class _Draft:
    number: int
    fields: dict[str, Any]
    lines: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    fault: BadLine | None = None
    has_begun: bool = False
    after_a_gap: bool = False

    def add(self, line: Line | BadLine) -> None:
        if isinstance(line, BadLine):
            self.fault = self.fault or line
            return
        try:
            self._add(line.text)
        except (ValueError, RecursionError):
            self.fault = self.fault or BadLine(line.number, "holds damaged JSON; restore the line from the export")

    def _add(self, text: str) -> None:
        if comment := _COMMENT.match(text):
            value = json.loads(comment[2].rstrip().removesuffix("-->"))
            if not isinstance(value, dict):
                raise ValueError(text)
            if comment[1] == "record":
                self.fields = value
            else:
                self.history.append(value)
            return
        if not text.strip():
            self.after_a_gap = bool(self.lines)
            return
        self.has_begun = True
        if title := _TITLE.match(text):
            self.fields["title"] = _unescaped(title[1].strip())
        elif shown := _FIELD.match(text):
            said = shown[2].strip()
            self.fields[shown[1]] = json.loads(said) if _IS_JSON.match(said) else said or None
        else:  # also a line that someone added without its quote mark
            self.lines += [""] * self.after_a_gap + [_unescaped(re.sub("^> ?", "", text))]
            self.after_a_gap = False

    def take_order(self) -> tuple[float, str]:
        """An older export has no numbers, but the ids that memoryd makes rise with time. What was added comes last."""
        order = self.fields.pop(_ORDER, 0)
        return (order, str(self.fields["id"])) if "id" in self.fields and isinstance(order, int) else (math.inf, "")

    def items(self, groups: Mapping[str, str]) -> Iterator[Item]:
        """`groups` are the headings that it stands under."""
        if self.fault:
            yield self.fault
        elif self.has_begun or "id" in self.fields:
            fields = self.fields | {"content": "\n".join(self.lines), "history": self.history or None}
            if "id" in fields:
                fields |= _regrouped(groups)
            elif scope := _SCOPE.fullmatch(groups.get("scope", "")):  # added by hand
                fields = {"project": scope[1], "user": scope[2]} | fields
            if "id" in fields and (reason := _unheeded(groups, fields)):
                yield Remark(self.number, reason)
            yield from jsonl.entries(self.number, {name: one for name, one in fields.items() if one is not None})


def _regrouped(groups: Mapping[str, str]) -> dict[str, str | None]:
    said: dict[str, str | None] = {name: groups[name] for name in ("kind", "phase") if name in groups}
    if phase := said.get("phase"):
        said["phase"] = None if phase == "No phase" else phase.removeprefix("Phase: ")
    return said


def _unheeded(groups: Mapping[str, str], fields: Mapping[str, Any]) -> str | None:
    scope = f"{fields.get('project')} (user {fields.get('user')})"
    if groups.get("scope", scope) != scope:
        return "A Project heading moves no record. To copy records to a scope, name it in the import."
    tags, topic = field_values.labels(fields.get("tags")), groups.get("topic", "").partition("Topic: ")[2]
    if topic and not (isinstance(tags, list) and topic in tags):
        return "A Topic heading changes no record. Its tags are those on its own tags line."
    return None


def _read(source: Source) -> Iterator[Item]:
    placed = [(draft.take_order(), list(draft.items(groups))) for draft, groups in _drafts(source)]
    return (item for _, items in sorted(placed, key=lambda one: one[0]) for item in items)


def _drafts(source: Source) -> Iterator[tuple[_Draft, dict[str, str]]]:
    """Each with the headings that it stands under."""
    draft, groups = _Draft(1, {"kind": "document"}), dict[str, str]()
    with closing(source.lines_to_hold()) as lines:
        for line in lines:
            text = line.text if isinstance(line, Line) else ""
            group = _GROUP.match(text)
            is_frame = bool(group) or text.startswith("<!-- memoryd export")
            if is_frame or text.startswith("<!-- record ") or (draft.has_begun and _TITLE.match(text)):
                yield draft, dict(groups)
                draft = _Draft(line.number, {"kind": "document"})
            if group and group.lastgroup:
                groups[group.lastgroup] = _unescaped(group[group.lastgroup].rstrip())
            if not is_frame:
                draft.add(line)
    yield draft, groups


def _recognises(source: Source) -> bool:
    """A page that only quotes an export, in a code fence, is not one."""
    found = _OURS.search(source.head)
    return found is not None and not re.search("```|~~~", source.head[: found.start()])


FORMAT = Format("markdown", _recognises, _read)
