import asyncio
import json
import random

import pytest
from agents import Session, SessionSettings, SQLiteSession

from memoryd import InvalidInputError
from memoryd.adapters.openai_agents import MemorydSession

pytestmark = pytest.mark.adapters

IDS = ["a", "a ", "A", "日本/%", "x" * 500, "x" * 501]
ITEMS = [
    {"role": "user", "content": "yes"},
    {"role": "user", "content": ""},
    {"role": "developer", "content": " a\r\nb\u2028"},
    {"role": "user", "content": [{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]},
    {"id": "m", "role": "assistant", "content": [{"type": "output_text", "text": "Done.", "annotations": []}]},
    {"type": "function_call", "call_id": "c", "name": "track", "arguments": '{"n": 1.0}', "status": None},
    {"type": "function_call_output", "call_id": "c", "output": "binary \x00 and half an emoji \ud83d"},
    {"role": "user", "content": "\x00"},
    {"type": "reasoning", "summary": [], "deep": json.loads("[" * 40 + "]" * 40)},
    {"id": "only-a-reference"},
]


def turns(count):
    return [{"role": "user", "content": str(n)} for n in range(count)]


def some_call(pick):
    add = ("add_items", pick.choices(ITEMS, k=pick.randint(0, 4)))
    get = ("get_items", pick.choice([None, None, -1, 0, 1, 3, 5_000]))
    return pick.choices([add, get, ("pop_item",), ("clear_session",)], weights=[6, 6, 4, 1])[0]


def test_generated_operations_give_what_they_give_on_the_sdks_own_session(backend):
    async def compare(seed):
        pick, settings = random.Random(seed), SessionSettings(limit=2 if seed == 0 else None)
        pairs = [
            (
                MemorydSession(name, backend, project=f"seed-{seed}", session_settings=settings),
                SQLiteSession(name, session_settings=settings),
            )
            for name in IDS
        ]
        for step in range(200):
            (ours, reference), (method, *arguments) = pick.choice(pairs), some_call(pick)
            found, expected = [await getattr(one, method)(*arguments) for one in (ours, reference)]
            assert json.dumps(found) == json.dumps(expected), (seed, step, method, arguments)
        for ours, reference in pairs:
            assert await ours.get_items(-1) == await reference.get_items(-1)
            reference.close()

    for seed in range(2):
        asyncio.run(compare(seed))


def test_callers_that_pop_at_once_each_get_another_item(backend):
    async def pop_all():
        await MemorydSession("s", backend).add_items(turns(30))
        return await asyncio.gather(*(MemorydSession("s", backend).pop_item() for _ in range(35)))

    popped = asyncio.run(pop_all())
    assert sorted(int(item["content"]) for item in popped if item) == [*range(30)]


def test_a_pop_that_loses_the_last_item_takes_the_one_before(memory, before_next):
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items(turns(2)))
    before_next(memory, "delete", lambda: memory.delete(memory.list().records[0].id))
    assert asyncio.run(session.pop_item()) == turns(1)[0]


def test_a_thread_of_the_same_name_in_another_scope_is_not_read_popped_or_cleared(backend):
    for scope in ({"user": "ada"}, {"user": "bob", "project": "shop"}):
        asyncio.run(MemorydSession("s", backend, **scope).add_items(turns(1)))
    backend.add("Not a message.", session="s", user="ada", project="shop")
    session = MemorydSession("s", backend, user="ada", project="shop")
    assert (asyncio.run(session.get_items()), asyncio.run(session.pop_item())) == ([], None)
    asyncio.run(session.add_items(turns(2)))
    asyncio.run(session.clear_session())
    assert backend.stats().records == 3


def test_the_scope_defaults_to_that_of_the_memory_also_for_a_clear(open_memory):
    memory = open_memory(user="ada", project="shop")
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items(turns(1)))
    assert [(record.user, record.project) for record in memory.list().records] == [("ada", "shop")]
    asyncio.run(session.clear_session())
    assert memory.stats().records == 0


def test_a_long_conversation_keeps_its_order(memory):
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items(turns(1_100)))
    assert asyncio.run(session.get_items()) == turns(1_100)
    assert asyncio.run(session.get_items(1_050)) == turns(1_100)[50:]


def test_a_conversation_that_was_archived_goes_on_from_its_beginning(memory, clock):
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items(turns(3)[:2]))
    clock.advance(days=4_000)
    memory.compact()
    asyncio.run(session.add_items(turns(3)[2:]))
    assert memory.stats().archived == 2
    assert asyncio.run(session.get_items()) == turns(3)
    assert [asyncio.run(session.pop_item()) for _ in range(2)] == turns(3)[:0:-1]
    asyncio.run(session.clear_session())
    assert memory.stats().archived == 0


def test_items_are_messages_that_a_person_can_read(memory):
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items([ITEMS[0], ITEMS[5], ITEMS[6], ITEMS[4]]))
    records = memory.list(kinds=["message"], session="s", order="oldest").records
    said = [("user", "yes"), ("assistant", ""), ("tool", ""), ("assistant", "Done.")]
    assert [(record.author, record.content) for record in records] == said
    assert isinstance(session, Session)


@pytest.mark.parametrize("session_id", ["", " \n"])
def test_a_blank_session_id_is_refused(memory, session_id):
    with pytest.raises(InvalidInputError, match="session_id: must not be blank"):
        MemorydSession(session_id, memory)


def said(text, role="user"):
    return {"role": role, "content": text}


@pytest.mark.parametrize(
    ("item", "edit", "expected"),
    [
        (ITEMS[0], {"content": "no"}, said("no")),
        (ITEMS[7], {"content": "no"}, said("no")),
        (ITEMS[0], {"author": "developer"}, said("yes", "developer")),
        (ITEMS[0], {"merge_metadata": {"item": said("no")}}, said("no")),
        (ITEMS[0], {"metadata": {"reviewed": True}}, ITEMS[0]),
        (ITEMS[0], {"metadata": {"item_json": "{"}}, ITEMS[0]),
        (ITEMS[0], {"source": "a person"}, ITEMS[0]),
        (ITEMS[4], {"tags": ["good"]}, ITEMS[4]),
        (ITEMS[4], {"content": "No."}, ITEMS[4] | {"content": [ITEMS[4]["content"][0] | {"text": "No."}]}),
        (ITEMS[3], {"content": "See"}, said([{"type": "input_text", "text": "See"}, *ITEMS[3]["content"]])),
        (ITEMS[5], {"content": "a remark"}, ITEMS[5]),
        (ITEMS[6], {"content": "Porto"}, ITEMS[6] | {"output": "Porto"}),
        (ITEMS[5], {"metadata": {"reviewed": True}}, None),
    ],
)
def test_an_edit_through_memoryd_is_what_is_read_and_popped(memory, item, edit, expected):
    session = MemorydSession("s", memory)
    asyncio.run(session.add_items([item]))
    memory.patch(memory.list().records[0].id, **edit)
    assert asyncio.run(session.get_items()) == ([expected] if expected else [])
    assert asyncio.run(session.pop_item()) == expected
    assert memory.stats().records == (expected is None)


def test_messages_added_by_other_means_are_part_of_the_conversation(backend):
    session = MemorydSession("s", backend)
    asyncio.run(session.add_items(turns(1)))
    backend.add("Refund it.", kind="message", session="s", author="Ana", metadata={"item": {"sku": 7}})
    backend.add("Done.", kind="message", session="s", author="AI")
    backend.add(kind="message", session="s", metadata={"tool": "refund"})
    assert asyncio.run(session.get_items(2)) == [said("Refund it."), said("Done.", "assistant")]
    assert asyncio.run(session.pop_item()) == said("Done.", "assistant")
    asyncio.run(session.clear_session())
    assert backend.stats().records == 0


def test_a_session_is_its_own_users_whoever_the_memory_defaults_to(open_memory):
    memory = open_memory(user="service")
    session = MemorydSession("s", memory, user="ada")
    asyncio.run(session.add_items(turns(2)))
    assert asyncio.run(session.pop_item()) == turns(2)[1]
    assert (memory.users.delete("ada").records, asyncio.run(session.get_items())) == (1, [])
