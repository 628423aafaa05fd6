"""ChatGPT's export: `conversations.json`, or `conversations-000.json` and so on."""

import re
from collections.abc import Iterator

from memoryd.schemas.kinds import MESSAGE
from memoryd.system.json_text import parse_if_json
from memoryd.system.text import made_storable
from memoryd.transfer.formats.chats import base
from memoryd.transfer.formats.chats.base import Conversation, Node, Text
from memoryd.transfer.formats.entries import Item, Remark, Revision
from memoryd.transfer.formats.transcripts.base import Json, object_at, text_at

_NAME = "chatgpt"
# Each conversation repeats these as they stood when it began.
_SETTINGS = {
    "user_profile": "ChatGPT's profile of the user",
    "user_instructions": "Custom instructions for ChatGPT",
    "model_set_context": "ChatGPT's saved memories",
}
_READS_UPLOADS = ("myfiles_browser", "file_search")
# The web page draws a citation in place of what stands between these characters.
_CITATION = re.compile("\ue200(?:file)?cite\ue202[^\ue201]{0,500}\ue201")
_MARKS = re.compile("[\ue200-\ue206]")


def _is_a_conversation(value: Json) -> bool:
    nodes = object_at(value, "mapping").values()
    is_a_tree = any(isinstance(one, dict) and "author" in object_at(one, "message") for one in nodes)
    return is_a_tree or {"mapping", "create_time"} <= value.keys()


def _is_about_the_account(value: Json) -> bool:
    """`user.json`, `message_feedback.json` and `shared_conversations.json`."""
    about_a_conversation = {"conversation_id", "is_anonymous"}, {"conversation_id", "rating", "workspace_id"}
    return "chatgpt_plus_user" in value or any(names <= value.keys() for names in about_a_conversation)


def _convert(number: int, value: Json) -> Iterator[Item]:
    if not _is_a_conversation(value):
        yield Remark(number, base.ACCOUNT)
        return
    nodes = {}
    for name, node in object_at(value, "mapping").items():
        if isinstance(node, dict):
            message = object_at(node, "message")
            nodes[name] = Node(text_at(node, "parent"), message.get("create_time"), list(_parts(message)))
            yield from _settings(number, object_at(message, "content"), value.get("create_time"))
    own, last = text_at(value, "conversation_id") or text_at(value, "id"), text_at(value, "current_node")
    conversation = Conversation(_NAME, own, text_at(value, "title"), value.get("create_time"), nodes, last)
    yield from base.records_of(number, conversation)


def _settings(number: int, content: Json, at: object) -> Iterator[Revision]:
    for name, title in _SETTINGS.items():
        # The user's words are fenced, amid ChatGPT's own instructions on how to treat them.
        before, fence, rest = text_at(content, name).partition("```")
        text = Text(rest.rpartition("```")[0].strip() if fence else before.strip(), "document", title=title)
        for one in base.found(number, _NAME, name, text):
            yield Revision(number, one.fields, at)


def _parts(message: Json) -> Iterator[Text | str]:
    author, content, about = (object_at(message, name) for name in ("author", "content", "metadata"))
    role, recipient = text_at(author, "role"), text_at(message, "recipient")
    parts = content["parts"] if isinstance(content.get("parts"), list) else [content.get("text") or ""]
    texts = [text_at(one, "text") if isinstance(one, dict) else made_storable(str(one or "")) for one in parts]
    text = _MARKS.sub(" ", _CITATION.sub("", "\n".join(filter(None, texts)))).strip()
    if about.get("attachments") or any(isinstance(one, dict) and "asset_pointer" in one for one in parts):
        yield base.FILES
    if text_at(author, "name") in _READS_UPLOADS and text_at(content, "title"):
        yield Text(text, "document", title=text_at(content, "title"))
    elif role not in ("user", "assistant") or about.get("is_visually_hidden_from_conversation"):
        yield from [base.TOOLS] if text or content.get("result") else []
    elif recipient == "bio":  # ChatGPT saves a memory, or is asked to drop one
        yield Text(text, MESSAGE if "forget" in text.casefold() else "fact", role)
    elif recipient == "canmore.create_textdoc" and isinstance(canvas := parse_if_json(text), dict):
        yield Text(text_at(canvas, "content"), "document", role, text_at(canvas, "name"))
    elif recipient not in ("", "all") or text_at(content, "content_type") in ("thoughts", "reasoning_recap"):
        yield base.TOOLS
    else:
        yield Text(text, author=role)


FORMAT = base.export_format(_NAME, lambda value: _is_a_conversation(value) or _is_about_the_account(value), _convert)
