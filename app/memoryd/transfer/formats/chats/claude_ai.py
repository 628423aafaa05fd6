"""claude.ai's export: its conversations, its projects and what it remembers."""

from collections.abc import Iterator

from memoryd.transfer.formats import times
from memoryd.transfer.formats.chats import base
from memoryd.transfer.formats.chats.base import Conversation, Node, Text, objects_at
from memoryd.transfer.formats.entries import Item, Remark
from memoryd.transfer.formats.transcripts.base import Json, object_at, text_at

_NAME = "claude-ai"
_MEMORIES = {"conversations_memory", "project_memories", "memory_files"}
_PROJECT = {"uuid", "prompt_template", "docs"}
_USER = {"uuid", "full_name", "email_address"}


def _is_typical(value: Json) -> bool:
    names = value.keys()
    is_a_conversation = isinstance(value.get("chat_messages"), list) and (
        "uuid" in names or any("sender" in one for one in objects_at(value, "chat_messages"))
    )
    return (
        is_a_conversation
        or bool(names & _MEMORIES and names <= {*_MEMORIES, "account_uuid"})
        or (names >= _PROJECT or names >= _USER)
    )


def _convert(number: int, value: Json) -> Iterator[Item]:
    own = text_at(value, "uuid") or text_at(value, "account_uuid")
    if "chat_messages" in value:
        yield from base.records_of(number, _conversation(value))
    elif value.keys() >= _USER:
        yield Remark(number, base.ACCOUNT)
    at = times.parsed(value.get("created_at"))
    for name, title, text in _documents(value):
        document = Text(text.strip(), "document", title=title)
        yield from base.found(number, _NAME, f"{own or title}/{name}", document, created_at=at and at.isoformat())


def _documents(value: Json) -> Iterator[tuple[str, str, str]]:
    """A name, a title and a text for all that is not a turn. Any object has only some of these."""
    title = text_at(value, "name")
    for name in ("summary", "description"):
        yield name, title, text_at(value, name)
    yield "instructions", f"Instructions for {title}", text_at(value, "prompt_template")
    yield "memory", "Claude's memory of past chats", text_at(value, "conversations_memory")
    for project in (memories := object_at(value, "project_memories")):
        yield f"memory/{project}", "Claude's memory of a project", text_at(memories, project)
    for file in (*objects_at(value, "docs"), *objects_at(value, "memory_files")):
        path = text_at(file, "filename") or text_at(file, "path")
        yield text_at(file, "uuid") or path, " > ".join(filter(None, (title, path))), text_at(file, "content")


def _conversation(value: Json) -> Conversation:
    nodes = {
        text_at(one, "uuid") or str(index): Node(
            text_at(one, "parent_message_uuid"), one.get("created_at"), list(_parts(one))
        )
        for index, one in enumerate(objects_at(value, "chat_messages"))
    }
    last = text_at(value, "current_leaf_message_uuid")
    return Conversation(_NAME, text_at(value, "uuid"), text_at(value, "name"), value.get("created_at"), nodes, last)


def _parts(message: Json) -> Iterator[Text | str]:
    author = "user" if text_at(message, "sender") in ("human", "user") else "assistant"
    blocks = objects_at(message, "content")
    # Where there are blocks, `text` joins them all, with the thinking and a stand-in for each tool.
    texts = [text_at(one, "text") for one in blocks] if blocks else [text_at(message, "text")]
    is_plain = all(one.get("type") == "text" for one in blocks)
    text = "\n\n".join(filter(None, map(str.strip, texts))) or text_at(message, "text") * is_plain
    yield Text(text, author=author)
    for block in (one for one in blocks if "text" not in one and one.get("type") != "token_budget"):
        given = object_at(block, "input")
        written = text_at(given, "content" if block.get("name") == "artifacts" else "file_text")
        yield (
            Text(written, "document", author, text_at(given, "title") or text_at(given, "path"))
            if written
            else base.TOOLS
        )
    attached = [one for one in objects_at(message, "attachments") if text_at(one, "extracted_content")]
    for one in attached:
        yield Text(text_at(one, "extracted_content"), "document", author, text_at(one, "file_name"))
    with_text = {text_at(one, "file_name") for one in attached}
    files = (*objects_at(message, "attachments"), *objects_at(message, "files"))
    yield from (base.FILES for one in files if text_at(one, "file_name") not in with_text)


FORMAT = base.export_format(_NAME, _is_typical, _convert)
