import pytest

from tests.contents import found, listed, load

OLD = "2020-03-04T09:30:00Z"
GRAPHITI = {"uuid": "e1", "name": "LIVES_IN", "fact": "Ana lives in Porto", "valid_at": OLD, "invalid_at": None}
MEM0 = {"id": "m1", "memory": "Ana lives in Porto", "user_id": "ana"}
SERVICE = {"content": "Ana lives in Porto", "content_hash": "h1"}
PLAIN = {"text": "Ana lives in Porto"}


@pytest.mark.parametrize("kind", ["note", "architecture", "message", "incident", "pattern"])
def test_an_old_entry_keeps_its_date_and_its_age_counts_from_the_import(memory, clock, kind):
    entries = [{"content": "The cart is in Redis", "kind": kind, "created_at": OLD}]
    report = load(memory, entries)

    assert (report.past_retention, memory.compact().archived) == (0, 0)
    assert [one.created_at.year for one in memory.lookup("cart").results] == [2020]
    assert "counts from this import" in report.remarks[0].reason
    clock.advance(days=91)
    assert load(memory, entries).skipped == 1
    assert memory.compact().archived == 1


@pytest.mark.parametrize("fields", [{"format_version": 1}, {"expires_at": OLD}, {"kind": "iteration"}])
def test_our_own_records_logs_of_work_and_what_has_expired_keep_their_age(memory, fields):
    assert load(memory, [{"content": "a", "created_at": OLD, **fields}]).past_retention == 1


@pytest.mark.parametrize(
    ("fields", "name", "kind"),
    [
        ({"category": "decision"}, None, "decision"),
        ({"category": "Lessons"}, None, "learning"),
        ({"decision": "Euros only"}, None, "decision"),
        ({}, "team-decisions.json", "decision"),
        ({"kind": "idea"}, "decisions.json", "idea"),
        ({"category": "billing"}, "rules.json", "note"),
    ],
)
def test_the_kind_is_told_from_a_category_or_the_name_of_the_file(memory, fields, name, kind):
    load(memory, [{"id": "a1", "text": "We bill in euros", "timestamp": 1772207438822, **fields}], name=name)

    assert [(one.kind, one.created_at.date().isoformat()) for one in memory.list().records] == [(kind, "2026-02-27")]


RETIRED = pytest.mark.parametrize(
    ("entry", "mark"),
    [
        (GRAPHITI, {"invalid_at": "2021-01-01T00:00:00Z"}),
        (GRAPHITI, {"expired_at": "2021-01-01T00:00:00Z"}),
        (MEM0, {"replaced_by": "m2"}),
        (MEM0, {"event": "DELETE"}),
        (SERVICE, {"superseded_by": "h2"}),
        (SERVICE, {"metadata": {"superseded_by": "h2"}}),
        (SERVICE, {"deleted_at": 1772616600}),
        (PLAIN, {"isLatest": False}),
        (PLAIN, {"is_deleted": True}),
        (PLAIN, {"is_superseded": True}),
        (PLAIN, {"superseded_by_id": 7}),
        (PLAIN, {"is_active": False}),
        (PLAIN, {"active": "no"}),
        (PLAIN, {"is_current": False}),
        (PLAIN, {"isTrashed": True}),
        (PLAIN | {"id": "a"}, {"deleted": True}),
        (PLAIN | {"id": 1, "kind": "decision"}, {"status": "Deprecated"}),
        (PLAIN | {"id": 1}, {"status": "Superseded by 2"}),
    ],
)


@RETIRED
@pytest.mark.parametrize("was_live", [False, True])
def test_what_its_source_deleted_or_replaced_is_not_live(memory, entry, mark, was_live):
    user = entry.get("user_id", "default")
    if was_live:
        load(memory, [entry])
        assert found(memory, "Porto", user=user) == ["Ana lives in Porto"]
    report = load(memory, [entry | mark])

    assert (report.errors, report.conflicts, found(memory, "Porto", user=user)) == ([], [], [])
    assert report.updated == was_live
    assert was_live or any("at its source" in one.reason for one in report.remarks)
    assert not was_live or listed(memory, archived=True, user=user) == ["Ana lives in Porto"]
    again = load(memory, [entry | mark])
    assert (again.imported, again.updated) == (0, 0)


@pytest.mark.parametrize(
    "mark",
    [
        {"deleted": False},
        {"deleted": ["a.py"]},
        {"deleted": 12},
        {"deleted_at": "0001-01-01T00:00:00Z"},
        *({"superseded_by": none} for none in ("N/A", "\u2014", "#N/A", "TBD", "None yet")),
        {"status": "Superseded by NA"},
        {"active": "unknown"},
        {"is_latest": True},
        {"status": "deprecated"},
        {"invalid_at": "2999-01-01"},
    ],
)
def test_a_mark_that_is_not_set_leaves_an_entry_live(memory, mark):
    load(memory, [PLAIN | mark])

    assert found(memory, "Porto") == ["Ana lives in Porto"]


@pytest.mark.parametrize("entry", [{"id": "a", "text": "gone"}, {"memory": "gone", "hash": "h"}])
@pytest.mark.parametrize("name", ["deleted", "trash", "archived_memories"])
def test_a_list_of_what_is_gone_is_not_live(memory, name, entry):
    report = load(memory, [{"memories": [entry | {"id": "b", "text": "here", "memory": "here"}], name: [entry]}])

    assert (report.errors, listed(memory)) == ([], ["here"])


@pytest.mark.parametrize(("later", "live"), [({"text": "new"}, ["new"]), ({"text": "old", "is_deleted": True}, [])])
def test_of_two_lines_with_one_id_the_later_update_wins(memory, later, live):
    lines = [later | {"updated_at": "2020-05-01"}, {"text": "old", "updated_at": "2020-04-01"}]
    report = load(memory, [one | {"id": "a"} for one in lines])

    assert listed(memory) == live
    assert any(one.line == 2 and "later" in one.reason for one in report.remarks)


@pytest.mark.parametrize(
    ("name", "title", "live"), [("decisionLog.md", "Shop", 1), ("log.md", "Decisions", 1), ("api.md", "API", 2)]
)
def test_in_a_list_of_decisions_any_retired_status_counts(memory, name, title, live):
    load(memory, f"# {title}\n## Cookies\n**Status:** Rejected\n## Redis\nStatus: Accepted\n".encode(), name=name)

    assert len(listed(memory)) == live


def test_a_number_is_searchable_or_named(memory):
    settings = [{"key": "timeout", "value": 30}, {"title": "Staging port", "value": 8080, "since": "2026-05-01"}]
    [remark] = load(memory, [{"settings": settings}]).remarks

    assert (found(memory, "30"), found(memory, "8080")) == (["value: 30"], ["value: 8080"])
    assert remark.reason.endswith('lookup: "metadata.since".')


def test_what_a_program_keeps_for_itself_gets_no_remark(memory):
    kept = {"content_digest": "sha256:9f86d081884c", "parentId": "m-1", "access_count": 3, "embedding": [0.1, 0.2]}
    report = load(memory, [{"content": [{"type": "text", "text": "hello there"}], **kept}])

    assert (listed(memory), report.remarks) == (["hello there"], [])


def test_an_entry_may_name_the_one_that_it_supersedes(memory):
    load(memory, [{"id": 1, "text": "Ana lives in Porto"}, {"id": 2, "text": "She moved", "supersedes": 1}], name="a")

    assert listed(memory) == ["She moved"]


def test_a_deletion_at_the_source_does_not_overwrite_an_edit_made_here(memory):
    load(memory, [SERVICE])
    memory.patch(memory.list().records[0].id, content="Ana lives in Faro")

    assert len(load(memory, [SERVICE | {"deleted_at": OLD}]).conflicts) == 1
    assert listed(memory) == ["Ana lives in Faro"]


def test_prose_is_searchable_and_one_remark_names_the_rest(memory):
    entry = {"why": "walrus", "extra": {"a": ["an otter swam by"]}, "city": "Oslo", "hash": "9f86d081884c7d65"}
    report = load(memory, [{"text": f"n{n}", "metadata": {"by": "the night shift"}, **entry} for n in range(3)])

    assert [len(found(memory, word)) for word in ("walrus", "otter", "Oslo")] == [3, 3, 0]
    [remark] = report.remarks
    assert remark.reason.endswith('not searched by lookup: "metadata.by", "metadata.city".')


def test_a_remark_names_the_other_projects_that_entries_went_to(memory):
    entries = [{"text": "a", "project": project} for project in ("shop", "blog", "global")]

    [remark] = load(memory, entries, default_project="shop").remarks
    assert (remark.line, 'they name: "blog".' in remark.reason) == (2, True)
    assert load(memory, entries, project="shop").remarks == []


def test_remarks_with_one_reason_are_counted(memory):
    [remark] = load(memory, [{"text": f"n{n}", "replaced_by": "x"} for n in range(12)]).remarks

    assert (remark.line, "12 in all" in remark.reason) == (1, True)
