"""The knowledge graph of the MCP memory server and its forks.

Relations come after the entities that they belong to, so the graph is gathered before any of it is given out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memoryd.errors import TooLargeError
from memoryd.schemas.names import MAX_NAME
from memoryd.schemas.values import MAX_ITEMS
from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats import field_values, times
from memoryd.transfer.formats.entries import Format, Found, Item, header_remark
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base, jsonl, unwrap
from memoryd.transfer.formats.json.base import take_text, token, word
from memoryd.transfer.formats.json.json_values import NO_OBJECT, numbered
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source

MAX_PARTS = 500_000

_LISTS = {"entities": "entity", "relations": "relation", "relationships": "relation", "observations": "observation"}
_TEXTS = ("text", "content", "observation", "value")


@dataclass
class _Entity:
    number: int
    values: dict[str, Any] = field(default_factory=dict)
    types: list[str] = field(default_factory=list)
    observations: list[Any] = field(default_factory=list)


class _Edge(NamedTuple):
    number: int
    start: str
    type: str
    end: str
    rest: dict[str, Any]


class _Graph:
    def __init__(self) -> None:
        self._entities: dict[str, _Entity] = {}
        self._names_by_id: dict[str, str] = {}
        self._edges: list[_Edge] = []
        self._parts = 0

    def add(self, number: int, value: dict[str, Any], role: str | None) -> bool:
        """Whether it is a part of the graph."""
        self._parts += 1
        if self._parts > MAX_PARTS:
            raise TooLargeError(f"A knowledge graph may hold {MAX_PARTS:,} entities and relations at most. Split it.")
        fields = Fields(value)
        for name in ("_type", "type"):
            if token(fields.peek(name)) == role:
                fields.take(name)
                break
        if role == "relation":
            return self._add_edge(number, fields)
        if role is None or not (named := take_text(fields, "entity_name", "name")):
            return False
        entity = self._entities.setdefault(named, _Entity(number))
        if role == "entity":
            self._add_to(entity, named, fields)
        else:
            texts = base.listed(fields.take("contents", "observations", *_TEXTS))
            entity.observations += [{"text": one, **rest} if (rest := fields.rest()) else one for one in texts]
        return True

    def _add_to(self, entity: _Entity, name: str, fields: Fields) -> None:
        """A name that comes twice is one entity, with all that either line says."""
        if own := word(fields.peek("id")):
            self._names_by_id[own] = name
        entity.types += filter(None, [take_text(fields, "entity_type", "type")])
        entity.observations += filter(None, [take_text(fields, "description", "summary", "content")])
        entity.observations += base.listed(parse_if_json(fields.take("observations")))
        entity.values = field_values.record(fields.rest(), entity.values).get("metadata", {})

    def _add_edge(self, number: int, fields: Fields) -> bool:
        start, end = take_text(fields, "from", "from_entity", "source"), take_text(fields, "to", "to_entity", "target")
        named = take_text(fields, "relation_type", "relation", "relationship", "predicate", "type") or "related"
        if start and end:
            self._edges.append(_Edge(number, start, named, end, fields.rest()))
        return bool(start and end)

    def entries(self) -> Iterator[Found]:
        outgoing: dict[str, list[_Edge]] = {}
        for edge in self._edges:
            named = edge._replace(start=self._name(edge.start), end=self._name(edge.end))
            outgoing.setdefault(named.start, []).append(named)
        for name, entity in self._entities.items():
            yield self._entry(name, entity, outgoing.pop(name, []))
        for edges in outgoing.values():
            yield from map(_statement, edges)

    def _name(self, end: str) -> str:
        return end if end in self._entities else self._names_by_id.get(end, end)

    def _entry(self, name: str, entity: _Entity, edges: list[_Edge]) -> Found:
        fitting = [(edge.type, edge.end) for edge in edges if len(edge.type) <= MAX_NAME and edge.type.isprintable()]
        pairs = dict.fromkeys(list(dict.fromkeys(fitting))[:MAX_ITEMS])
        # If the target has no record, the relation is also written into the text.
        loose_ends = [edge for edge in edges if edge.end not in self._entities or (edge.type, edge.end) not in pairs]
        lines = [*map(_text, entity.observations), *map(_sentence, loose_ends)]
        details = {
            "entity_type": entity.types[-1] if entity.types else None,
            "observations": [one for one in entity.observations if not word(one)],
            "relations": [{"type": edge.type, "to": edge.end, **edge.rest} for edge in edges if edge.rest],
        }
        fields = Fields(entity.values)
        kept = field_values.record(fields.take("metadata"), {label: one for label, one in details.items() if one})
        tags = base.listed(field_values.labels(fields.take("tags")))
        first, last = _observed(entity.observations)
        found = base.found(
            entity.number,
            fields,
            id=_id(name),
            kind="entity",
            key=name,
            title=name,
            content="\n".join(dict.fromkeys(filter(None, lines))),
            tags=[*(one for one in dict.fromkeys(entity.types) if one not in tags), *tags],
            relations=[{"type": named, "to": _id(end)} for named, end in pairs],
            metadata=kept.get("metadata"),
        )
        if first and "created_at" not in found.fields:
            found.fields["created_at"] = first
            found.fields.setdefault("updated_at", last)
        return found


def _observed(observations: list[Any]) -> tuple[str | None, str | None]:
    """When the first and the last were made. Each keeps its own time in metadata, readable or not."""
    given = (Fields(one).take_time(*times.CREATED) for one in observations if isinstance(one, dict))
    moments = list(filter(None, map(times.parsed, given)))
    return (min(moments).isoformat(), max(moments).isoformat()) if moments else (None, None)


def _statement(edge: _Edge) -> Found:
    """A relation from an entity that is not there. An empty stand-in could overwrite the real one from another file."""
    return base.found(
        edge.number,
        Fields(edge.rest),
        id=base.own_id("relation", _sentence(edge)),
        kind="fact",
        content=_sentence(edge),
        relations=[{"type": "about", "to": _id(name)} for name in (edge.start, edge.end)],
    )


def _sentence(edge: _Edge) -> str:
    return f"{edge.start} {edge.type} {edge.end}"


def _id(name: str) -> str | None:
    return base.own_id("entity", name)


def _text(observation: Any) -> str | None:
    return take_text(Fields(observation), *_TEXTS) if isinstance(observation, dict) else word(observation)


def _role(fields: Fields) -> str | None:
    for name in ("_type", "type"):
        if (named := token(fields.peek(name))) in _LISTS.values():
            return named
    if fields.has("name", "entity_type") or fields.has("name", "observations"):
        return "entity"
    return "relation" if fields.has("from", "to") or fields.has("relation_type") else None


def _lists(value: dict[str, Any]) -> dict[str, str]:
    """For a whole graph in one object, the role of the items under each of its keys."""
    fields = Fields(value)
    is_graph = any(isinstance(fields.peek(name), list | dict) for name in ("entities", "relations"))
    if not is_graph or unwrap.says_something(value) or _role(fields):
        return {}
    roles = {
        name: _LISTS.get(field_values.spelling(name)) for name, one in value.items() if isinstance(one, list | dict)
    }
    return {name: role for name, role in roles.items() if role}


def _parts(number: int, value: dict[str, Any]) -> Iterator[tuple[int, Any, str | None]]:
    lists = _lists(value)
    if not lists:
        yield number, value, _role(Fields(value))
    for name, role in lists.items():
        items = value[name]
        if isinstance(items, dict):
            items = [
                one if not isinstance(one, dict) or Fields(one).has("name") else {"name": key, **one}
                for key, one in items.items()
            ]
        yield from ((line, one, role) for line, one in numbered(number, items))


def _recognises(source: Source) -> bool:
    for value in source.first_objects:
        if token(Fields(value).peek("type")) == "_aim":
            return True
        for _, one, role in _parts(1, value):
            fields = Fields(one if isinstance(one, dict) else {})
            if (role == "entity" and fields.has("name") and not unwrap.says_something(one)) or (
                role and (fields.has("name", "observations") or fields.has("from", "to", "relation_type"))
            ):
                return True
    return False


def _read(source: Source) -> Iterator[Item]:
    graph = _Graph()
    for item in source.values():
        if isinstance(item, BadLine):
            yield item
            continue
        for line, one, role in _parts(*item):
            if not isinstance(one, dict):
                yield BadLine(line, NO_OBJECT)
            elif not graph.add(line, one, role):
                yield from _stray(line, one, role)
        if lists := _lists(item.value):
            yield from header_remark(item.number, [name for name in item.value if name not in lists])
    yield from graph.entries()


def _stray(number: int, value: dict[str, Any], role: str | None) -> Iterator[Item]:
    if unwrap.says_something(value):
        yield from jsonl.entries(number, value)
    elif role:
        yield BadLine(number, "is a relation without both from and to" if role == "relation" else "names no entity")
    else:
        yield from header_remark(number, list(value))


FORMAT = Format("knowledge-graph", _recognises, _read)
