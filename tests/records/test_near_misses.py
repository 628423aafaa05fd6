import pytest

from memoryd.records import change
from tests.contents import found, listed


@pytest.fixture
def add_as_spelled(memory, monkeypatch):
    """As the first release did."""

    def add(text, **fields):
        with monkeypatch.context() as patched:
            patched.setattr(change, "plain_kind", str)
            return memory.add(text, **fields).id

    return add


@pytest.mark.parametrize("kind", ["Rule", "RULE", "rule ", " rUle"])
def test_a_known_kind_is_stored_as_meant_by_every_write(memory, kind):
    ids = [
        memory.add("one", kind=kind).id,
        memory.add_batch([{"content": "two", "kind": kind}]).results[0].id,
        memory.upsert("three", kind=kind, key="k").id,
        memory.patch(memory.add("four").id, kind=kind).id,
    ]

    assert {memory.get(one).kind for one in ids} == {"rule"}
    assert len(listed(memory, kinds=[kind])) == 4
    assert memory.add("one", kind="rule").existing_id == ids[0]
    assert memory.upsert("five", kind=kind, key="k").id == ids[2]


def test_a_task_is_on_the_board_however_its_kind_is_spelled(memory):
    memory.add("mend the pool", kind="Task")

    assert [task.content for task in memory.tasks.board().columns["backlog"]] == ["mend the pool"]


def test_kinds_of_the_callers_own_are_compared_exactly(memory):
    for kind in ("ADR", "adr"):
        assert memory.add(kind, kind=kind).warnings is None

    assert listed(memory, kinds=["ADR"]) == ["ADR"]


@pytest.mark.parametrize("stored", ["Rule", "RULE", "rule "])
def test_a_kind_that_was_stored_as_spelled_is_treated_as_meant(memory, add_as_spelled, clock, stored):
    record_id = add_as_spelled("never feed the walrus", kind=stored)
    clock.advance(days=100)
    memory.compact()

    assert memory.get(record_id).kind == stored
    for asked in (stored, "rule", "Rule"):
        assert listed(memory, kinds=[asked]) == found(memory, "walrus", kinds=[asked]) == ["never feed the walrus"]
    assert memory.context("something else").record_ids == [record_id]
    assert memory.clear(user="default", project="global", kinds=["rule"]).cleared == 1


def test_a_program_that_spelled_a_kind_its_own_way_keeps_its_keyed_record(memory, add_as_spelled):
    own = add_as_spelled("30 s", kind="Fact", key="timeout")
    memory.add("another", kind="fact", key="timeout")

    assert memory.add("30 s", kind="Fact", key="timeout").existing_id == own
    assert memory.upsert("60 s", kind="Fact", key="timeout").id == own
    assert memory.patch(own, content="90 s", kind="Fact").version == 3


def test_a_lifetime_that_is_set_for_another_spelling_applies(open_memory, clock):
    memory = open_memory(lifetimes={"Note": {"days": 0}})
    memory.add("walrus", kind="Note", created_at=clock.ago(days=100))

    assert memory.compact().archived == 0


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"project": "shop "}, 'project "shop " is not "shop"'),
        ({"project": "Global"}, 'project "Global" is not "global"'),
        ({"user": " kim"}, 'user " kim" is not "kim"'),
        ({"kind": "Rules"}, 'kind "Rules" is not "rule"'),
        ({"kind": "decison"}, 'kind "decison" is not "decision"'),
    ],
)
def test_a_write_warns_of_a_name_that_nearly_is_another(api, fields, named):
    record = {"content": "walrus", **fields}
    replies = [
        api.post("/v1/records", json=record).json(),
        api.post("/v1/records/batch", json={"records": [record]}).json()["results"][0],
        api.put("/v1/records", json=record | {"key": "k"}).json(),
    ]

    assert [named in reply["warnings"][0] for reply in replies] == [True] * 3


def test_a_session_warns_of_a_space_after_its_project(memory):
    assert 'is not "shop"' in memory.sessions.start(project="shop ").warnings[0]


@pytest.mark.parametrize("also_here", [False, True])
@pytest.mark.parametrize(("stored", "asked", "named"), [("shop ", "shop", '"shop "'), ("shop", "shop ", "shop")])
def test_a_lookup_names_the_project_that_differs_by_a_space(memory, stored, asked, named, also_here):
    memory.add("walrus", project=stored)
    if also_here:
        memory.add("otter", project=asked)
        assert memory.lookup("otter", project=asked).hint is None

    assert named in memory.lookup("walrus", project=asked).hint
