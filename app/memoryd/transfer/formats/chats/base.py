"""What the readers of chat exports share: a conversation is a tree of turns, and it is downloaded in a zip file."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.names import MAX_NAME
from memoryd.schemas.transfer import AT_SOURCE, REPLACED
from memoryd.schemas.values import MAX_CONTENT, MAX_TEXT
from memoryd.transfer.formats import times
from memoryd.transfer.formats.entries import Format, Found, Item, Remark, some_of
from memoryd.transfer.formats.json.base import own_id
from memoryd.transfer.formats.lines import BadLine
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.transcripts.base import Json

TOOLS = "Thinking, tool calls, their output and system messages are not stored."
FILES = "The export has no text for an image or a file, so it is not stored."
ACCOUNT = "Details of the account, ratings and shared links are not stored."


class Text(NamedTuple):
    """What becomes one record."""

    content: str
    kind: str = MESSAGE
    author: str | None = None
    title: str | None = None


class Node(NamedTuple):
    parent: str
    at: Any
    parts: list[Text | str]
    """Its texts, and a remark for each thing that is left out."""


class Conversation(NamedTuple):
    service: str
    id: str
    title: str
    at: Any
    nodes: Mapping[str, Node]
    last: str
    """Where the branch that the user sees ends, if the export says."""


def records_of(number: int, conversation: Conversation) -> Iterator[Item]:
    """The branch that the user sees, in order, and then the turns that were edited or regenerated."""
    service, session, title, at, nodes, _ = conversation
    session = session[:MAX_NAME] or hashlib.sha256(json.dumps([title, at]).encode()).hexdigest()[:32]
    current = dict.fromkeys(_current_branch(conversation))
    at = times.parsed(at)
    for name in (*current, *(one for one in nodes if one not in current)):
        node = nodes[name]
        at = times.parsed(node.at) or at
        shared: dict[str, Any] = {"session": session, "source": service, "created_at": at and at.isoformat()}
        if name not in current:
            shared["metadata"] = {AT_SOURCE: REPLACED}
        yield from (Remark(number, part) for part in node.parts if isinstance(part, str))
        for index, text in enumerate(part for part in node.parts if isinstance(part, Text) and part.content.strip()):
            # On every turn, the title would make them all match alike.
            if title and text.kind == MESSAGE:
                text, title = text._replace(title=title), ""
            yield from found(number, service, f"{session}/{name}/{index}", text, **shared)
    if title:
        yield Remark(number, "A conversation in which nothing was said is not stored.")


def _current_branch(conversation: Conversation) -> list[str]:
    nodes = conversation.nodes

    def time_of(name: str) -> float:
        moment = times.parsed(nodes[name].at)
        return moment.timestamp() if moment else 0

    parents = {node.parent for node in nodes.values()}
    if not parents & nodes.keys():  # older exports are flat
        return sorted(nodes, key=time_of) if all(map(time_of, nodes)) else list(nodes)
    ends = [name for name in reversed(list(nodes)) if name not in parents] or list(nodes)
    name = conversation.last if conversation.last in nodes else max(ends, key=time_of)
    branch: dict[str, None] = {}
    while name in nodes and name not in branch:
        branch[name] = None
        name = nodes[name].parent
    return list(reversed(branch))


def found(number: int, service: str, name: str, text: Text, **shared: Any) -> Iterator[Found]:
    """One record, or several if the text is too long for one."""
    for start in range(0, len(text.content), MAX_CONTENT):
        fields = text._asdict() | {
            "id": own_id(service, f"{name}+{start}" if start else name),
            "title": text.title and text.title[:MAX_TEXT],
            "content": text.content[start : start + MAX_CONTENT],
            "source": service,
            **shared,
        }
        yield Found(number, {field: value for field, value in fields.items() if value is not None})


def objects_at(value: Json, name: str) -> list[Json]:
    items = value.get(name)
    return [one for one in items if isinstance(one, dict)] if isinstance(items, list) else []


def export_format(
    name: str, is_typical: Callable[[Json], bool], convert: Callable[[int, Json], Iterable[Item]]
) -> Format:
    """A format that reads the zip file, and each JSON file in it alone."""

    def recognises(source: Source) -> bool:
        if source.zip is None:
            return any(map(is_typical, source.first_objects))
        return any(_opened(source, member, recognises) for member in source.members if member.endswith(".json"))

    def read(source: Source) -> Iterator[Item]:
        if source.zip is not None:
            yield from _read_zip(source, Format(name, recognises, read))
            return
        for item in source.values():
            if isinstance(item, BadLine):
                yield item
            elif is_typical(item.value):
                yield from convert(*item)
            else:
                yield BadLine(item.number, f"is no part of a {name} export: it has {some_of(list(item.value))}")

    return Format(name, recognises, read)


def _opened(source: Source, member: str, test: Callable[[Source], bool]) -> bool:
    try:
        with source.member(member) as inner:
            return test(inner)
    except _UNREADABLE:
        return False


# zipfile raises RuntimeError for a password, and NotImplementedError for an unknown compression.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def _read_zip(source: Source, reader: Format) -> Iterator[Item]:
    unread = []
    for member in source.members:
        if not member.endswith(".json"):
            unread.append(member)
            continue
        try:
            with source.member(member) as inner:
                if reader.recognises(inner):
                    yield from map(partial(_within, member), reader.read(inner))
                elif "conversations" in member and not inner.first_objects and inner.head.strip("[] \n"):
                    yield BadLine(1, f"{member!a} is not valid JSON")
                else:
                    unread.append(member)
        except _UNREADABLE as error:
            yield BadLine(1, f"{member!a} cannot be unpacked: {error}")
    if unread:
        yield Remark(1, f"These files of the zip are not read: {some_of(unread)}.")


def _within(member: str, item: Item) -> Item:
    return BadLine(item.number, f"in {member!a}: {item.reason}") if isinstance(item, BadLine) else item
