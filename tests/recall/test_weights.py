"""Each weight must matter: for each there is a case whose answer comes first with it, and not without it."""

import pytest

from memoryd.recall.weights import WEIGHTS

LONG = " Here are some further points, each of them worth a moment of thought before going on." * 20


def chat(*sessions, authors=("Ana", "Bo")):
    return [
        {"content": text, "kind": "message", "session": f"s{number}", "author": authors[place % 2]}
        for number, turns in enumerate(sessions)
        for place, text in enumerate(turns)
    ]


def assisted(*sessions):
    return chat(
        *([text + LONG * (place % 2) for place, text in enumerate(turns)] for turns in sessions),
        authors=("user", "assistant"),
    )


def notes(*texts, **first):
    return [{"content": texts[0], **first}, *({"content": text} for text in texts[1:])]


# The answer is the record with an exclamation mark. Ties go to the newest, so it is written before its rival.
CASES = {
    "text": (notes("kafka lag!", "kafka", "lag"), {"query": "kafka lag"}),
    "spelling": (notes("Rechnungen bezahlt!", "Miete bezahlt"), {"query": "Rechnung bezahlt"}),
    "title": (notes("one!", "two backups", title="backups"), {"query": "backups"}),
    "paths": (
        notes("timeout one!", "timeout two", paths=["db/pool.rs"]),
        {"query": "timeout", "paths": ["db/pool.rs"]},
    ),
    "fingerprint": (notes("timeout one!", "timeout two", fingerprint="f"), {"query": "timeout", "fingerprint": "f"}),
    "author": (notes("budget is tight!", "budget is loose", author="Ana"), {"query": "Ana's budget"}),
    "date": (
        notes("shipped one!", "shipped two", created_at="2025-03-04", kind="fact"),
        {"query": "shipped on 4 March 2025"},
    ),
    "neighbours": (
        chat([*["hm"] * 2, "the marathon", "knee hurts!", *["hm"] * 4, "knee hurts"]),
        {"query": "knee hurts marathon"},
    ),
    "session": (
        chat([*["hm"] * 2, "knee hurts!", *["hm"] * 4, "the marathon"], [*["hm"] * 2, "knee hurts", *["hm"] * 5]),
        {"query": "knee hurts marathon"},
    ),
    "answer": (chat(["adopted 3 cats!"], ["adopted some cats"]), {"query": "How many cats were adopted?"}),
    "news": (chat(["my garden flooded!"], ["your garden flooded"]), {"query": "garden flooded"}),
    "curated": (notes("rollout of kafka!") + chat(["my rollout: kafka"]), {"query": "kafka rollout"}),
    "speaker": (chat(["rent is high!", "rent is high"], authors=("user", "assistant")), {"query": "rent"}),
    "reply": (
        assisted(["help with the visa!", "Book the consulate.", "help with the visa", "Gladly."]),
        {"query": "visa help consulate"},
    ),
    "preference": (
        assisted(["I prefer short books!", "Noted."], ["Shelve short books", "Done."]),
        {"query": "Suggest some books"},
    ),
}


def first(memory, **request):
    return memory.lookup(**request, limit=1).results[0].content


def test_every_weight_has_a_case():
    assert CASES.keys() == WEIGHTS.keys() - {"id", "meaning"}  # test_lookup and tests/recall/embeddings have those


@pytest.mark.parametrize("signal", CASES)
def test_the_answer_comes_first_because_of_its_signal(memory, monkeypatch, signal):
    records, request = CASES[signal]
    memory.add_batch(records)

    assert "!" in first(memory, **request)
    monkeypatch.setitem(WEIGHTS, signal, 0)
    assert "!" not in first(memory, **request)


def test_a_match_reaches_four_turns_each_way_the_nearer_and_later_more(memory):
    memory.add_batch(chat(["zebra" if place == 0 else f"at {place}" for place in range(-5, 6)]))

    gains = {one.content: one.why.get("neighbours") for one in memory.lookup("zebra", limit=20).results}

    assert gains.keys() == {"zebra", *(f"at {place}" for place in (-4, -3, -2, -1, 1, 2, 3, 4))}
    assert gains["at 1"] > gains["at 2"] > gains["at -1"] > gains["at -2"] > gains["at 3"] > gains["at 4"] > 0.2
    assert min(gains["at -3"], gains["at -4"]) > 0.2


def test_the_turn_after_a_question_gains_more_than_the_turn_after_a_statement(memory):
    memory.add_batch(chat(["which zebra?", "asked"], ["that zebra.", "told"]))

    gains = {one.content: one.why.get("neighbours") for one in memory.lookup("zebra", limit=20).results}

    assert gains["asked"] > gains["told"] > 0


def test_long_turns_lend_their_neighbours_nothing(memory):
    memory.add_batch(assisted(["about the zebra", "Yes.", "another matter", "Indeed."]))

    assert [one.content for one in memory.lookup("zebra", limit=20).results] == ["about the zebra"]


@pytest.mark.parametrize(
    ("query", "author"),
    [
        ("what did you recommend for the knee?", "assistant"),
        ("your advice on my knee", "assistant"),
        ("what did I say of my knee?", "user"),
    ],
)
def test_a_question_about_what_the_assistant_said_finds_the_assistants_turn(memory, query, author):
    memory.add_batch(
        assisted(["My knee hurts after running.", "Rest the knee and ice it."], ["Plan a trip.", "Go by train."])
    )

    assert memory.lookup(query).results[0].author == author


@pytest.mark.parametrize("query", ["deploy", "when do we deploy to production?", "deploying on Friday"])
@pytest.mark.parametrize("authors", [("Ana", "Bo"), ("user", "assistant")])
def test_one_decision_is_not_drowned_by_a_hundred_turns(memory, query, authors):
    decision = memory.add("Deploy only after the migration has run and the checks have all passed.", kind="decision").id
    turns = [
        f"I am deploying build {number} to {('production', 'staging on Friday')[number % 2]} today"
        for number in range(100)
    ]
    memory.add_batch(chat(turns[:50], turns[50:], authors=authors))

    assert decision in [one.id for one in memory.lookup(query).results]
    assert decision in memory.context(query, budget_tokens=300).record_ids
