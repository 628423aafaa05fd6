"""What the readers of other tools' JSON have in common."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from memoryd.schemas.tasks import Stage
from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats import field_values, retirement
from memoryd.transfer.formats.entries import Format, Found, Item, header_remark
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import jsonl, unwrap
from memoryd.transfer.formats.json.json_values import numbered
from memoryd.transfer.formats.json.paging import page_remark
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

_LONGEST_ID = 300
_SAMPLED = 20
_RANK = re.compile(r"\s*[Pp]?([0-9]{1,9})\s*")
_STAGES: dict[str, Stage] = {
    **dict.fromkeys(("backlog", "todo", "open", "pending"), "backlog"),
    **dict.fromkeys(("inprogress", "hooked", "doing"), "in_progress"),
    **dict.fromkeys(("testing", "review", "inreview"), "testing"),
    "verified": "verified",
    **dict.fromkeys(("closed", "done", "completed", "resolved", "cancelled", "wontfix"), "done"),
}


@dataclass(frozen=True)
class Dialect:
    """A format in which each object is one entry."""

    name: str
    is_typical: Callable[[Fields], bool]
    """Whether an object is typical of the format. One near the start of a file identifies it."""
    convert: Callable[[int, Fields], Iterable[Item]]
    """Yields nothing for an object that it cannot read, which then goes to the generic JSON reader."""
    wrappers: Sequence[str] = ()

    @property
    def format(self) -> Format:
        return Format(self.name, self._recognises, self._read)

    def _recognises(self, source: Source) -> bool:
        objects = (one for value in source.first_objects for one in (self._inside(value) or [value])[:_SAMPLED])
        return any(
            isinstance(one, dict) and not unwrap.is_ours(one) and self.is_typical(Fields(one)) for one in objects
        )

    def _read(self, source: Source) -> Iterator[Item]:
        for item in source.values():
            if isinstance(item, BadLine):
                yield item
            elif (inner := self._inside(item.value)) is None:
                yield from self._entry(*item)
            else:
                yield from self._unwrap(item.number, item.value, inner)

    def _unwrap(self, number: int, wrapper: dict[str, Any], inner: list[Any]) -> Iterator[Item]:
        """Every list of objects counts, since an export may hold relations beside its memories."""
        yield from page_remark(number, wrapper)
        lists = {name: one for name, one in wrapper.items() if one is inner or field_values.holds_objects(one)}
        user = Fields(wrapper).peek("user_id") or _only_user(inner)
        for name, items in lists.items():
            for line, one in numbered(number, items):
                if not isinstance(one, dict):
                    yield from jsonl.listed_entries([(line, one)], "facts")
                else:
                    owner = {"user_id": user} if user and not _user_of(one) else {}
                    yield from self._entry(line, one | owner | retirement.of_list(name))
        yield from header_remark(number, [name for name, one in wrapper.items() if one and name not in lists])

    def _entry(self, number: int, value: dict[str, Any]) -> Iterable[Item]:
        fields = Fields(value)
        is_foreign = not fields.has("format_version") and not (fields.has("deleted") and len(value) == 2)
        return (is_foreign and list(self.convert(number, fields))) or jsonl.entries(number, value)

    def _inside(self, value: dict[str, Any]) -> list[Any] | None:
        inner = field_values.inside(value, *self.wrappers)
        return None if inner is None or unwrap.says_something(value) else inner


def _user_of(value: Any) -> str | None:
    return word(Fields(value).peek("user_id")) if isinstance(value, dict) else None


def _only_user(items: list[Any]) -> str | None:
    users = set(map(_user_of, items))
    return users.pop() if len(users) == 1 else None


def word(value: Any) -> str | None:
    """Text or a number, if it is not blank."""
    value = field_values.text(value)
    return value if isinstance(value, str) and value.strip() else None


def token(value: Any) -> str:
    """A value from a fixed set, however it is spelled."""
    return field_values.spelling((word(value) or "")[:_LONGEST_ID])


def stage(status: Any) -> Stage | None:
    """The stage of the board that another tool's status stands for."""
    return _STAGES.get(token(status))


def priority(value: Any) -> Any:
    """`P1` is 1."""
    rank = _RANK.fullmatch(value) if isinstance(value, str) else None
    return int(rank[1]) if rank else value


def take_text(fields: Fields, *names: str) -> str | None:
    """The first of these that is text, or a list of texts. A value of another type stays, for metadata."""
    for name in names:
        value = fields.peek(name)
        lines = [word(one) for one in (value if isinstance(value, list) else [value])]
        if lines and None not in lines:
            fields.take(name)
            return "\n".join(filter(None, lines))
    return None


def listed(value: Any) -> list[Any]:
    """Wrap a single value in a list. An empty value gives an empty list."""
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def own_id(tool: str, value: Any) -> str | None:
    """Prefix an id with the tool's name, since two tools may both count from 1."""
    name = word(value)
    if name and len(name) > _LONGEST_ID:
        name = hashlib.sha256(name.encode(errors="replace")).hexdigest()
    return name and f"{tool}:{name}"


def labelled(*parts: tuple[str, str | None]) -> list[str]:
    return [f"{label}: {text}" for label, text in parts if text]


def found(number: int, fields: Fields, /, **mapped: Any) -> Found:
    """The mapped fields, then those that most tools name alike. All that is left goes into metadata."""
    for name, others in _USUAL_TEXTS.items():
        if mapped.get(name) is None:
            mapped[name] = take_text(fields, name, *others)
    for name, others in _USUAL_VALUES.items():
        if mapped.get(name) is None:
            mapped[name] = parse_if_json(fields.take(name, *others))  # SQL exports keep lists as JSON text
    for name, others in jsonl.TIME_NAMES.items():
        if mapped.get(name) is None:
            mapped[name] = fields.take_time(name, *others)
    mapped["tags"], mapped["paths"] = field_values.labels(mapped["tags"]), field_values.labels(mapped["paths"])
    return Found(number, field_values.record(rest=fields.rest(), **mapped))


_USUAL_TEXTS = {
    "user": ("user_id",),
    "project": (),
    "title": (),
    "author": ("created_by",),
    "source": (),
    "session": ("session_id",),
    "category": (),
}
_USUAL_VALUES = {
    "tags": ("labels", "categories"),
    "paths": (),
    "confidence": (),
    "pinned": (),
    "metadata": (),
}
