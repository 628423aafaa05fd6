import io
import json
import zipfile

import pytest

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.transfer.formats import lines, source
from memoryd.transfer.formats.json import json_values, long_array
from tests.contents import found, listed, load

EPOCH = 1583314200  # 2020-03-04T09:30:00Z


def node(parent, role, *parts, at=None, content=None, **fields):
    content = content or {"content_type": "text", "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "create_time": at, "content": content, **fields}}


CHATGPT = {
    "id": "c1",
    "title": "Basket chat",
    "create_time": EPOCH,
    "current_node": "answer",
    "mapping": {
        "answer": node("result", "assistant", "Keep it in Redis\ue200cite\ue202turn0search1\ue201", at=EPOCH + 60),
        "root": {"parent": None, "message": None},
        "system": node("root", "system", ""),
        "question": node("system", "user", {"asset_pointer": "file-1"}, "Where does the cart go?"),
        "first try": node("question", "assistant", "Keep it in cookies", at=EPOCH + 90),
        "call": node("question", "assistant", "search(carts)", recipient="web"),
        "result": node("call", "tool", "ten links"),
    },
}


def said(own, parent, sender, minute, *blocks, **fields):
    at = f"2020-03-04T09:3{minute}:00Z"
    content = [{"type": "text", "text": one} if isinstance(one, str) else one for one in blocks]
    return {"uuid": own, "parent_message_uuid": parent, "sender": sender, "created_at": at, "content": content} | fields


CLAUDE = {
    "uuid": "c1",
    "name": "Basket chat",
    "chat_messages": [
        said("q", "root", "human", 0, text="Where does the cart go?", files=[{"file_name": "a.png"}]),
        said("a1", "q", "assistant", 0, "Keep it in cookies"),
        said("a2", "q", "assistant", 1, {"type": "thinking", "thinking": "hm"}, "Keep it in Redis", text="hm Keep"),
    ],
}


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in files.items():
            archive.writestr(name, value if isinstance(value, str) else json.dumps(value))
    return file.getvalue()


@pytest.mark.parametrize("in_a_zip", [False, True])
@pytest.mark.parametrize(("name", "conversation"), [("chatgpt", CHATGPT), ("claude-ai", CLAUDE)])
def test_a_conversation_becomes_the_dated_turns_that_the_user_sees(memory, name, conversation, in_a_zip):
    data = zipped({"x/conversations.json": [conversation]}) if in_a_zip else json.dumps([conversation]).encode()
    report = load(memory, data)

    assert (report.format, report.errors, memory.compact().archived) == (name, [], 0)
    turns = [
        (one.kind, one.session, one.author, f"{one.created_at:%Y %H:%M}", one.content) for one in memory.list().records
    ]
    assert turns == [
        ("message", "c1", "assistant", "2020 09:31", "Keep it in Redis"),
        ("message", "c1", "user", "2020 09:30", "Where does the cart go?"),
    ]
    assert found(memory, "basket")[0] == "Where does the cart go?"
    assert listed(memory, archived=True) == ["Keep it in cookies"]
    remarks = " ".join(one.reason for one in report.remarks)
    assert all(word in remarks for word in ("tool calls", "an image", "archive"))
    assert load(memory, data).skipped == 3


def test_the_least_that_is_a_chatgpt_export(memory):
    mapping = {"m1": node(None, "assistant", "Keep it in Redis"), "m2": node(None, "user", "Thanks \ud83d")}
    load(memory, [{"title": "Cart chat", "create_time": EPOCH, "mapping": mapping}])

    turns = memory.list().records
    assert [(one.content, one.created_at.year) for one in turns] == [
        ("Thanks \ufffd", 2020),
        ("Keep it in Redis", 2020),
    ]
    assert turns[0].session == turns[1].session is not None


def test_a_reply_that_was_regenerated_since_the_last_import_leaves_the_live_records(memory):
    load(memory, [CLAUDE | {"chat_messages": CLAUDE["chat_messages"][:2]}])
    load(memory, [CLAUDE])

    assert listed(memory) == ["Keep it in Redis", "Where does the cart go?"]


def test_what_chatgpt_was_told_to_remember_is_kept(memory):
    def conversation(at, wish):
        told = {"content_type": "user_editable_context", "user_instructions": f"The user says:\n```{wish}```"}
        mapping = {
            "a": node(None, "user", content=told),
            "b": node("a", "assistant", f"Has {at} bees", recipient="bio"),
        }
        return {"create_time": EPOCH + at, "mapping": mapping}

    load(memory, [conversation(2, "Be brief"), conversation(1, "Be thorough")])

    kinds = {one.content: one.kind for one in memory.list().records}
    assert kinds == {"Be brief": "document", "Has 1 bees": "fact", "Has 2 bees": "fact"}


def test_all_the_text_of_a_claude_export_can_be_found(memory):
    artifact = {"type": "tool_use", "name": "artifacts", "input": {"title": "Plan", "content": "otter"}}
    messages = [
        said("q", "root", "human", 0, attachments=[{"file_name": "a.txt", "extracted_content": "walrus"}]),
        said("a", "q", "assistant", 1, artifact),
    ]
    project = {"uuid": "p", "name": "Shop", "prompt_template": "stoat", "docs": [{"filename": "a", "content": "vole"}]}
    files = {
        "conversations.json": [CLAUDE | {"summary": "heron", "chat_messages": messages}],
        "memories.json": [{"conversations_memory": "badger", "project_memories": {"p": "marten"}}],
        "projects/p.json": project,
        "users.json": [{"uuid": "u", "full_name": "Ana", "email_address": "ana@example.org"}],
        "photo.png": "",
        "__MACOSX/._users.json": "",
    }
    report = load(memory, zipped(files))

    assert report.errors == []
    assert sorted(listed(memory)) == ["badger", "heron", "marten", "otter", "stoat", "vole", "walrus"]
    assert any(one.reason.endswith('not read: "photo.png".') for one in report.remarks)


def test_every_part_of_a_split_export_is_read_and_a_damaged_one_is_named(memory):
    parts = [[CHATGPT], [CHATGPT | {"id": "c2"}], '[{"title": "cut']
    report = load(memory, zipped({f"conversations-00{n}.json": part for n, part in enumerate(parts)}))

    assert report.imported == 6
    assert ["conversations-002.json" in one.reason for one in report.errors] == [True]


@pytest.mark.parametrize(
    ("data", "reason"), [(zipped({"a.md": "# A"}), "unpack it"), (zipped({"a.json": [CLAUDE]})[:-30], "cut off")]
)
def test_a_zip_that_cannot_be_read_says_why(memory, data, reason):
    with pytest.raises(InvalidInputError, match=reason):
        load(memory, data)


def test_a_zip_bomb_is_refused(memory, monkeypatch):
    monkeypatch.setattr(source, "MAX_DOCUMENT", 1000)

    with pytest.raises(TooLargeError, match="unpacks to over"):
        load(memory, zipped({"conversations.json": " " * 10**6}))


@pytest.mark.parametrize("indent", [None, 1])
def test_an_export_may_be_longer_than_a_line_or_a_document(memory, monkeypatch, indent):
    monkeypatch.setattr(lines, "MAX_LINE", 4000)
    monkeypatch.setattr(json_values, "MAX_DOCUMENT", 4000)
    monkeypatch.setattr(long_array, "_PIECE", 100)
    text = json.dumps([CLAUDE | {"uuid": f"c{n}"} for n in range(10)], indent=indent)
    report = load(memory, zipped({"conversations.json": text[:-20]}))

    assert report.imported == 27
    assert [one.line for one in report.errors] == [text[: text.index('"c9"')].count("\n") + (not indent)]


@pytest.mark.parametrize("odd", [None, 7, "x", [], [None], {}, {"a": []}])
def test_a_field_of_another_type_is_no_failure(memory, odd):
    def variants(value):
        for name, one in value.items() if isinstance(value, dict) else enumerate(value):
            for changed in (odd, *(variants(one) if isinstance(one, dict | list) else ())):
                yield (
                    value | {name: changed} if isinstance(value, dict) else [*value[:name], changed, *value[name + 1 :]]
                )

    for conversation in (CHATGPT, CLAUDE):
        assert load(memory, [conversation, *variants(conversation)], dry_run=True).imported >= 3
