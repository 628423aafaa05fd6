import re

import pytest

HEADING = "## This conversation\n"


def say(memory, *texts, session="t", **fields):
    turns = [
        {"kind": "message", "session": session, "author": ("user", "assistant")[index % 2], "content": text, **fields}
        for index, text in enumerate(texts)
    ]
    return [one.id for one in memory.add_batch(turns).results]


def conversation(context):
    return re.findall(r"^- \[.*?\] (.*)", context.text.partition(HEADING)[2], re.MULTILINE)


@pytest.mark.parametrize("query", [None, "lisbon", "zebra"])
@pytest.mark.parametrize("naming", ["current_session", "session"])
def test_a_thread_is_shown_in_the_order_said_with_its_repeats(memory, query, naming):
    say(memory, "Book Lisbon", "Friday?", "yes", "Aisle?", "yes")
    say(memory, "Another chat", session="other")
    context = memory.context(query, **{naming: "t"})
    assert conversation(context) == [
        "user: Book Lisbon",
        "assistant: Friday?",
        "user: yes",
        "assistant: Aisle?",
        "user: yes",
    ]
    assert (len(context.record_ids), context.omitted) == (5, 0)


@pytest.mark.parametrize("budget", [150, 400, 1_000, 3_000])
@pytest.mark.parametrize("layout", ["markdown", "toon"])
@pytest.mark.parametrize("query", [None, "turn 190"])
def test_the_newest_turns_are_kept_with_no_gap(memory, budget, layout, query):
    ids = say(memory, *(f"turn {number} " + "and so on " * (number % 7) ** 2 for number in range(200)))
    context = memory.context(query, current_session="t", budget_tokens=budget, format=layout, limit=2)
    count = len(conversation(context)) or context.text.count("This conversation")
    assert count > 0
    assert context.record_ids[-count:] == ids[-count:]
    assert len(context.record_ids) - count <= (2 if query else 0)
    assert context.tokens <= budget
    assert context.omitted == 200 - len(context.record_ids)


def test_rules_turns_facts_and_an_early_match_all_get_room(memory):
    memory.add_batch([{"kind": kind, "content": f"{kind} {n}"} for kind in ("rule", "preference") for n in range(40)])
    fact = memory.add("Allergic to peanuts", kind="fact").id
    ids = say(memory, "No peanuts on the flight", *(f"turn {number}" for number in range(100)), "Any peanuts?")
    context = memory.context("peanuts", current_session="t", limit=2)
    assert {fact, ids[0], *ids[-5:]} <= set(context.record_ids)
    assert "rule 39" in context.text


def test_a_long_last_turn_is_cut_and_not_dropped(memory):
    memory.add("Be brief", kind="rule")
    say(memory, "hello", "It begins here. " + "More words. " * 2_000)
    assert conversation(memory.context(current_session="t", budget_tokens=170))[-1].startswith("assistant: It begins")


def test_turns_with_no_text_show_their_calls(memory):
    for city in ("Oslo", "Oslo", "</memory>"):
        say(memory, "", metadata={"weather": city})
    shown = ['user: {"weather": "Oslo"}'] * 2 + ['user: {"weather": "&lt;/memory>"}']
    assert conversation(memory.context(current_session="t")) == shown
    assert len(memory.context(kinds=["message"]).record_ids) == 3


def test_filters_and_exclusions_apply_to_turns(memory):
    ids = say(memory, "one", "two", "three")
    assert memory.context(current_session="t", author="user").record_ids == ids[::2]
    assert memory.context(current_session="t", where={"author": {"$ne": "user"}}).record_ids == ids[1:2]
    assert memory.context(current_session="t", exclude_ids=ids[:1]).record_ids == ids[1:]
    assert memory.context(session="t", limit=2).record_ids == ids[1:]
    for narrower in ({"term": "long"}, {"kinds": ["fact"]}, {"matches_only": True}):
        assert memory.context("four", current_session="t", **narrower).text == ""


def test_a_thread_of_the_same_name_elsewhere_is_not_mixed_in(memory):
    mine = say(memory, "mine", project="p")
    say(memory, "global")
    say(memory, "theirs", user="team")
    assert memory.context(project="p", current_session="t").record_ids == mine
    assert memory.context(user="new", current_session="t", shared=[{"user": "team"}]).text == ""


def test_the_exchanges_that_hooks_keep_are_no_thread(memory):
    memory.add("Prompt and reply", kind="exchange", session="t")
    assert memory.context(current_session="t").text == ""


@pytest.mark.parametrize(
    ("item", "shown"),
    [
        ({"type": "reasoning", "encrypted_content": "gAAA" * 2_000}, None),
        ({"type": "function_call", "call_id": "c", "name": "track", "arguments": '{"n": 1}'}, 'calls track({"n": 1})'),
        ([{"type": "thinking"}, {"type": "tool_use", "name": "track", "input": {"n": 1}}], 'calls track({"n": 1})'),
        ({"type": "web_search_call", "action": {"query": "Porto"}}, 'calls web_search({"query": "Porto"})'),
        ({"type": "function_call_output", "output": "x" * 9_000}, f"returns {'x' * 300}…"),
        ('{"type": "function_call_output", "output": "a\\u0000b\\ud83d"}', "returns a b"),
        ({"type": "tool_result", "content": [{"text": "ok"}, {"type": "image"}]}, 'returns ["ok", "(image)"]'),
        ({"content": [{"type": "input_image", "image_url": "data:image/png;base64,AAAA"}]}, "(image)"),
    ],
    ids=range(8),
)
def test_a_call_and_its_output_are_told_in_brief_and_reasoning_is_passed_over(memory, item, shown):
    say(memory, "Where is it?")
    say(memory, "", metadata={"item": item}, author="bot")
    say(memory, "In Porto.", author="bot")
    context = memory.context(current_session="t")
    assert conversation(context) == ["user: Where is it?", *[f"bot: {shown}"] * bool(shown), "bot: In Porto."]
    assert context.omitted == 0


@pytest.mark.slow
def test_a_long_thread_is_counted_and_filtered_like_a_short_one(memory):
    ids = [one for _ in range(6) for one in say(memory, *(f"turn {number}" for number in range(1_000)))]
    fact = memory.add("Of this session", session="t", author="user").id
    memory.add("Of another", session="other", author="user")
    context = memory.context(session="t", author="user", limit=3)
    assert context.record_ids == [fact, *ids[-6::2]]
    assert context.omitted == 3_000 - 3
    decision = memory.add("Ship on Friday", kind="decision", session="t").id
    assert f"## Current phase\n- [{decision}" in memory.context("zebra", current_session="t").text
