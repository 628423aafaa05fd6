import pytest

from memoryd import InvalidInputError, NotFoundError
from tests.contents import exported, found, listed, parsed

LOOKALIKES = ["3f2a-77b1", "3f2a", "3F2A", "3f%", "3f_a", "3f2a ", "é", "e\u0301"]


@pytest.fixture
def spread(memory):
    for user, project in [("kim", "a"), ("kim", "b"), ("kim", "global"), ("lee", "a"), ("lee", "global")]:
        memory.add(f"note {user} {project}", user=user, project=project)


def test_projects_with_similar_names_see_only_their_own(memory):
    ids = {name: memory.add("same sentence", user="kim@example.org", project=name).id for name in LOOKALIKES}

    for name, record_id in ids.items():
        scope = {"user": "kim@example.org", "project": name}
        assert [record.id for record in memory.list(**scope).records] == [record_id]
        assert [match.id for match in memory.lookup("sentence", **scope).results] == [record_id]
        assert [line["id"] for line in parsed(exported(memory, **scope))] == [record_id]
        assert memory.clear(**scope, dry_run=True).cleared == memory.stats(**scope).records == 1


def test_two_users_who_store_one_sentence_each_keep_it(memory):
    ids = {user: memory.add("same sentence", user=user).id for user in ("kim@example.org", "Kim@example.org")}

    for user, record_id in ids.items():
        assert [match.id for match in memory.lookup("sentence", user=user, all_projects=True).results] == [record_id]


@pytest.mark.usefixtures("spread")
@pytest.mark.parametrize(
    ("view", "projects"),
    [
        ({"project": "a"}, ["a", "global"]),
        ({}, ["global"]),
        ({"project": "new"}, ["global"]),
        ({"project": "a", "include_global": False}, ["a"]),
        ({"all_projects": True}, ["a", "b", "global"]),
        ({"all_projects": True, "include_global": False}, ["a", "b"]),
    ],
)
def test_a_read_sees_its_project_and_its_own_users_global(memory, view, projects):
    expected = [f"note kim {project}" for project in projects]

    assert sorted(listed(memory, user="kim", **view)) == expected
    assert sorted(found(memory, "note", user="kim", **view)) == expected


@pytest.mark.parametrize("verb", ["get", "history", "patch", "delete", "verify", "archive", "restore"])
def test_another_users_record_is_not_found_by_id(memory, verb):
    record_id = memory.add("private", user="kim").id

    with pytest.raises(NotFoundError):
        getattr(memory, verb)(record_id, user="lee")


@pytest.mark.usefixtures("spread")
def test_stats_count_exactly_the_user_and_project_named(memory):
    extents = [{}, {"user": "kim"}, {"project": "a"}, {"user": "kim", "project": "a"}, {"user": "nobody"}]

    assert [memory.stats(**extent).records for extent in extents] == [5, 3, 2, 1, 0]


def test_stats_and_projects_tell_live_stale_and_archived_apart(api, memory, clock):
    memory.add("old", project="b", created_at=clock.ago(days=100))
    memory.add("due", project="b", kind="pattern", created_at=clock.ago(days=8))
    memory.add("true", project="a", kind="fact")
    memory.compact()

    stats = api.get("/v1/stats").json()
    assert (stats["records"], stats["stale"], stats["archived"], stats["pending_embeddings"]) == (2, 1, 1, 0)
    assert api.get("/v1/projects").json()["projects"] == [
        {"user": "default", "project": "a", "records": 1, "archived": 0, "kinds": {"fact": 1}},
        {"user": "default", "project": "b", "records": 1, "archived": 1, "kinds": {"pattern": 1}},
    ]


def test_clearing_one_user_takes_all_1500_records_and_spares_the_other(memory):
    for project in ("a", "b", "global"):
        memory.add_batch([{"user": "kim", "project": project, "content": f"walrus {n}"} for n in range(500)])
    memory.add("walrus 1", user="lee", project="a")
    everywhere = {"user": "kim", "all_projects": True}
    assert found(memory, "walrus", **everywhere)

    assert memory.clear(**everywhere).cleared == 1500

    assert listed(memory, **everywhere) == found(memory, "walrus", **everywhere) == found(memory, **everywhere) == []
    assert memory.context("walrus", **everywhere).record_ids == []
    assert found(memory, "walrus", user="lee", project="a") == ["walrus 1"]
    assert memory.clear(**everywhere).cleared == 0


def test_clear_covers_archived_stale_and_superseded_records_but_not_global(memory, clock):
    memory.add("archived", project="a", created_at=clock.ago(days=100))
    memory.add("stale", project="a", expires_at=clock.now)
    old = memory.add("superseded", project="a").id
    memory.add("newer", project="a", relations=[{"type": "supersedes", "to": old}])
    memory.add("shared")
    memory.compact()

    assert memory.clear(user="default", project="a").cleared == 4
    assert [line["content"] for line in parsed(exported(memory))] == ["shared"]


@pytest.mark.parametrize(
    ("narrowing", "left"),
    [
        ({"session": "s1"}, ["message s2", "note s2"]),
        ({"kinds": ["note", "scratch"]}, ["message s1", "message s2"]),
        ({"term": "short"}, ["note s1", "note s2"]),
        ({"term": "long"}, ["message s1", "message s2", "scratch s1"]),
        ({"term": "short", "session": "s1"}, ["message s2", "note s1", "note s2"]),
    ],
)
def test_clear_is_narrowed_and_a_dry_run_only_counts(memory, narrowing, left):
    for text in ("message s1", "message s2", "note s1", "note s2", "scratch s1"):
        memory.add(text, project="a", kind=text.split()[0], session=text.split()[1])
    request = {"user": "default", "project": "a", **narrowing}

    assert memory.clear(**request, dry_run=True).cleared == memory.clear(**request).cleared == 5 - len(left)
    assert sorted(listed(memory, project="a")) == left


@pytest.mark.parametrize(
    "request_",
    [
        {"project": "a"},
        {"user": "kim"},
        {"user": None, "all_projects": True},
        {"user": "kim", "project": "a", "all_projects": True},
        {"user": "kim", "project": "a", "session": ""},
        {"user": "kim", "project": "a", "kinds": []},
    ],
)
def test_a_clear_that_is_vague_about_its_reach_is_refused(memory, request_):
    with pytest.raises(InvalidInputError):
        memory.clear(**request_)
