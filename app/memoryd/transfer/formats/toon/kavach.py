"""A file of a kavach bank, `<category>/<project>/*.toon`: what its blocks mean as records."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from memoryd.schemas.names import GLOBAL
from memoryd.schemas.tasks import TASK
from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.entries import Format, Found, Item
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import token
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.toon import kavach_syntax, toon_export
from memoryd.transfer.formats.toon.kavach_syntax import Block, Field

_BY_FOLDER = {
    "decisions": "decision",
    "patterns": "pattern",
    "research": "research",
    "kanban": "document",
    "proposals": "proposal",
    "roadmaps": "roadmap",
    "graph": "entity",
    "stm": "note",
}
_BY_FILE = {"governance": "rule", "index": "document", "volatile": "note"}
_BY_WORD = {
    **{kind: kind for kind in ("decision", "pattern", "research", "proposal", "roadmap", "rule", "fact", TASK)},
    **{kind: kind for kind in ("entity", "learning", "preference")},
    "card": TASK,
    "node": "entity",
    "entities": "entity",
    "governance": "rule",
}
_ABOUT_THE_FILE = ("meta", "footer", "kanban", "board", "index")

_TEXTS = {
    "title": ("title",),
    "status": ("status", "stage", "column"),
    "category": ("category",),
    "source": ("src", "source"),
    "author": ("author", "created_by", "decided_by"),
    "assignee": ("assignee", "assigned_to"),
    "priority": ("priority",),
    "severity": ("severity",),
    "phase": ("phase",),
}
_LISTS = {"tags": ("tags", "labels"), "paths": ("paths", "files")}
_TIMES = {
    "created_at": ("created_at", "created", "date", "timestamp"),
    "updated_at": ("updated_at", "updated", "last_updated", "completed", "started"),
    "verified_at": ("verified_at", "verified"),
    "expires_at": ("expires_at", "expires"),
}
_RELATIONS = {
    **dict.fromkeys(("depends_on", "blocked_by"), "blocked_by"),
    **{name: name for name in ("blocks", "supersedes", "superseded_by", "related", "relates_to")},
}
_VALUES = ("val", "value", "content", "text")
_CARD = ("priority", "type", "verification", "counts")
_PRIORITY = re.compile(r"critical|urgent|high|medium|normal|low|p?\d", re.IGNORECASE)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?)?", re.ASCII)
_OTHER_TIME = re.compile(r"\d{1,4}[/.-]\d{1,2}[/.-]\d{2,4}|\d{10}|\d{13}", re.ASCII)
_SPAN = re.compile(r"(\d{1,4}) ?(h|d|w)[a-z]*", re.ASCII)
_MARKDOWN = re.compile(r"^(?:#{2,6} \S|[-*] \S|\*\*\S|\[MEMORY BANK)", re.MULTILINE)
_INDENTED_ENTRY = re.compile(r"^[A-Z_]{2,80}:\S.*\n +\w+[:\[]", re.MULTILINE)
_HOURS = {"h": 1, "d": 24, "w": 168}


class _Place(NamedTuple):
    file: str
    kind: str | None
    project: str | None


class _Part(NamedTuple):
    """A block, or one row of a table."""

    number: int
    block: Block
    name: str
    fields: list[Field]


class _Fields:
    """A part's fields. Those that no field of the record takes become its text, and its metadata."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self.left = list(fields)

    def find(self, *names: str) -> Field | None:
        wanted = map(field_values.spelling, names)
        return next((one for name in wanted for one in self.left if one.value and token(one.name) == name), None)

    def peek(self, *names: str) -> str:
        one = self.find(*names)
        return one.value if one and isinstance(one.value, str) else ""

    def take(self, *names: str, lists: bool = False) -> Any:
        one = self.find(*names)
        if one is None or not (lists or isinstance(one.value, str)):
            return None
        self.left.remove(one)
        return one.value

    def take_time(self, *names: str) -> str | None:
        """Words such as `ongoing` stay text. What looks like a date is taken, to be refused if it is ambiguous."""
        for name in names:
            text = self.peek(name)
            if _ISO_TIME.fullmatch(spelled := str(times.respelled(text))) or _OTHER_TIME.fullmatch(spelled):
                self.take(name)
                return spelled
            if start := _ISO_TIME.match(text):
                return start[0]
        return None


def _place(name: str) -> _Place:
    *folders, file = name.removesuffix(".gz").split("/")
    # Two folders up first, since a project may itself be called `research`.
    for depth in (2, 1, 3):
        if len(folders) >= depth and (kind := _BY_FOLDER.get(folders[-depth].lower())):
            below = [one for one in folders[len(folders) - depth + 1 :] if depth == 2 or one != "projects"]
            return _Place("/".join([*folders[-depth:], file]), kind, below[0] if below else GLOBAL)
    stem = file.lower().removesuffix(".toon")
    return _Place(
        name.removesuffix(".gz"), _BY_FILE.get(stem) or _BY_FOLDER.get(stem), GLOBAL if stem in _BY_FILE else None
    )


def _recognises(source: Source) -> bool:
    name = source.name.lower().removesuffix(".gz")
    lines = [line.rstrip() for line in source.head.split("\n") if line.strip() and not line.startswith("#")]
    if not lines or lines[0].startswith(f"{toon_export.MARKER}:") or name.endswith((".md", ".markdown")):
        return False
    # The head may end in mid-line, where a header of public TOON has lost its colon.
    whole = lines[:-1] if len(lines) > 1 and not name.endswith(".toon") else lines
    headers = [kavach_syntax.is_unlike_public_toon(*pair) for pair in zip(whole, [*lines[1:], ""], strict=False)]
    if name.endswith(".toon"):
        return any(headers)
    if _MARKDOWN.search(source.head) and not _INDENTED_ENTRY.search(source.head):
        return False
    body = next((line for line, is_header in zip(lines, [*headers, False], strict=False) if not is_header), "")
    is_rows = "," in body and not lines[0].startswith("[") and ":" not in lines[0]
    return headers[0] and (kavach_syntax.is_field(body) or is_rows)


def _read(source: Source) -> Iterator[Item]:
    place = _place(source.name)
    parsed = kavach_syntax.read(source.text.split("\n"))
    found: list[Found] = []
    seen: Counter[tuple[str, str]] = Counter()
    section: Block | None = None
    comments: list[str] = []
    for block, following in zip(parsed, [*parsed[1:], None], strict=False):
        comments += block.comments
        section = block if block.shape == "section" else section
        if token(block.word) in _ABOUT_THE_FILE and place.project is None:
            place = place._replace(project=_Fields(list(kavach_syntax.fields(block))).peek("project") or None)
        is_only_a_heading = base.stage(block.word) or (following and following.shape != "section")
        if block is section and not (block.lines or block.name) and is_only_a_heading:
            continue
        for part in _parts(block, place):
            found.append(_record(part, place, section, comments, seen))
            comments = []
    if found and comments:
        kept = found[-1].fields.setdefault("metadata", {})
        found[-1].fields["metadata"] = field_values.record(kept, {"comments": comments})["metadata"]
    _join_edges(found)
    return iter(found)


def _parts(block: Block, place: _Place) -> Iterator[_Part]:
    if block.shape == "cards" or (len(block.columns) > 1 and not place.file.lower().endswith("index.toon")):
        for number, text in block.lines:
            cells = _card(text) if block.shape == "cards" else kavach_syntax.row(block.columns, text)
            fields = [Field(name, cell, f"{name}: {cell}") for name, cell in cells.items() if cell]
            own = _Fields(fields)
            name = own.take("id", "key", "name") or ""
            yield _Part(number, block, name, own.left)
        return
    own = _Fields(list(kavach_syntax.fields(block)))
    if block.columns:
        own.left.insert(0, Field("", "", ",".join(block.columns)))
    yield _Part(block.number, block, block.name or own.take("_value") or "", own.left)


def _card(text: str) -> dict[str, str]:
    """A title may hold commas, so it ends where the priority stands."""
    cells = text.split(",")
    if len(cells) < 3:
        return {"title": text.strip()}
    end = next((at for at in range(3, len(cells)) if _PRIORITY.fullmatch(cells[at].strip())), 3)
    start = {"id": cells[0].strip(), "stage": cells[1].strip(), "title": ",".join(cells[2:end]).strip()}
    return start | kavach_syntax.row(_CARD, ",".join(cells[end:]))


def _named_kind(block: Block) -> str | None:
    word = token(block.word)
    return TASK if word.endswith("cards") else _BY_WORD.get(word) or _BY_WORD.get(word.removesuffix("s"))


def _kind(part: _Part, fields: _Fields, place: _Place, stage: str | None) -> str:
    named = _named_kind(part.block)
    if token(part.block.word) in _ABOUT_THE_FILE:
        return "document"
    if place.kind == "note" and not part.name:
        return "note"  # a scratchpad's [TASK] does not belong on the board
    if named == "fact" and (place.kind == "research" or fields.find("ttl", "expires")):
        return "research"
    if named in ("research", "pattern") and part.block.shape == "section" and part.name == part.block.name:
        named = None  # a heading such as [RESEARCH:TOPICS] must not give its entries a kind that expires
    return named or (TASK if stage and part.name else place.kind or "document")


def _record(
    part: _Part, place: _Place, section: Block | None, comments: list[str], seen: Counter[tuple[str, str]]
) -> Found:
    block, fields = part.block, _Fields(part.fields)
    stage = base.stage(section.word) if section else None
    kind = _kind(part, fields, place, stage)
    own, key = _identity(part, kind, place, seen)
    mapped = {name: fields.take(*others) for name, others in _TEXTS.items()}
    mapped |= {name: field_values.labels(fields.take(*others, lists=True)) for name, others in _LISTS.items()}
    mapped |= _lifetime(fields)
    details = {
        "block": ":".join(filter(None, (block.word, part.name))) or None,
        "section": section.heading if section and section is not block else None,
        "comments": comments or None,
    }
    if kind == TASK:
        details["original_status"] = mapped["status"]
        mapped["status"] = stage or base.stage(mapped["status"]) or "backlog"
        mapped["priority"] = base.priority(mapped["priority"])
    if phase := re.fullmatch(r"PHASE_(\w+)_CARDS", block.word, re.IGNORECASE):
        mapped["phase"] = mapped["phase"] or phase[1]
    value = fields.take(*_VALUES)
    is_card = block.shape == "cards"  # a card's other fields are counters, not text
    content = "\n".join(filter(None, [value, *(one.text for one in fields.left if not is_card)]))
    url = mapped["source"] or ""
    return Found(
        part.number,
        field_values.record(
            {one.name: one.value for one in reversed(fields.left) if one.name},
            {name: one for name, one in details.items() if one},
            **mapped | {"title": mapped["title"] or key or details["block"] or (None if content else place.file)},
            id=own,
            key=key,
            kind=kind,
            project=place.project,
            content=content,
            links=[{"url": url}] if url.startswith(("https://", "http://")) else None,
            relations=list(_relations(fields, kind)),
        ),
    )


def _identity(part: _Part, kind: str, place: _Place, seen: Counter[tuple[str, str]]) -> tuple[str | None, str | None]:
    """The id and the key. Headings repeat from file to file, so they are no keys; nor is an id that comes twice."""
    block = part.block
    is_section, is_shouted = block.shape == "section", part.name.isupper()
    is_label = part.name == block.name and (
        (is_section and is_shouted) if _named_kind(block) else (is_section or is_shouted)
    )
    if part.name and not is_label and token(block.word) not in _ABOUT_THE_FILE:
        seen[kind, part.name] += 1
        if seen[kind, part.name] == 1:
            return _id(kind, part.name), part.name
    is_row = part.number != block.number
    name = f"{place.file}#{block.word}:{part.name or (part.fields[0].text if is_row and part.fields else '')}"
    seen["", name] += 1
    return base.own_id("toon", f"{name}#{seen['', name]}"), None


def _id(kind: str, key: str) -> str | None:
    return base.own_id(f"toon-{kind}", key)


def _lifetime(fields: _Fields) -> dict[str, Any]:
    when: dict[str, Any] = {name: fields.take_time(*others) for name, others in _TIMES.items()}
    when["created_at"] = when["created_at"] or when["updated_at"] or when["verified_at"]
    ttl, start = fields.peek("ttl").lower(), when["verified_at"] or when["updated_at"] or when["created_at"]
    if start and not when["expires_at"] and (span := _SPAN.fullmatch(ttl)):
        with suppress(ValueError, OverflowError):  # a start that is no time is reported when it is validated
            end = datetime.fromisoformat(start) + timedelta(hours=int(span[1]) * _HOURS[span[2]])
            when["expires_at"] = end.isoformat()
    return when | {"pinned": ttl in ("permanent", "never", "forever") or None}


def _relations(fields: _Fields, kind: str) -> Iterator[dict[str, Any]]:
    for name, relation in _RELATIONS.items():
        if one := fields.find(name):
            targets = [target for target in field_values.labels(one.value) if base.word(target)]
            yield from ({"type": relation, "to": _id(kind, to)} for to in targets if token(to) != "none")


def _join_edges(found: list[Found]) -> None:
    """An entry with `from` and `to` also becomes a relation of the entry that it starts at."""
    keyed = {one.fields["key"]: one.fields for one in found if "key" in one.fields}
    for one in found:
        edge = field_values.Fields(one.fields.get("metadata", {}))
        start, end = (keyed.get(base.word(edge.peek(name))) for name in ("from", "to"))
        if start and end:
            named = base.take_text(edge, "relation", "type", "label") or "related"
            start["relations"].append({"type": named, "to": end["id"]})


FORMAT = Format("block-toon", _recognises, _read)
