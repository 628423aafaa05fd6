from itertools import product

import pytest

from memoryd import ConflictError, NotFoundError
from tests.contents import found, listed

FOR_GOOD = ["decision", "fact", "learning", "preference", "rule", "task"]
FOR_GOOD += ["proposal", "roadmap", "entity", "document", "phase", "run"]


def state_after_compaction(memory, record_id):
    memory.compact()
    record = memory.get(record_id)
    return "archived" if record.archived_at else "stale" if record.stale else "fresh"


def add_numbered(memory, clock, count, **fields):
    memory.add_batch([{"content": str(n), "created_at": clock.ago(minutes=count - n), **fields} for n in range(count)])


def test_lasting_kinds_and_pinned_records_live_for_good(memory, clock):
    memory.add_batch([{"content": "text", "kind": kind} for kind in FOR_GOOD])
    memory.add_batch([{"content": "text", "kind": kind, "pinned": True} for kind in ("note", "pattern", "scratch")])
    memory.add("pinned", pinned=True, expires_at=clock.now)
    clock.advance(days=36_500)

    assert memory.compact().archived == 0
    assert len(listed(memory, include_stale=False)) == len(FOR_GOOD) + 4


@pytest.mark.parametrize(
    ("fields", "days"),
    [
        ({"kind": "pattern"}, 7),
        ({"kind": "pattern", "category": "security"}, 7),
        ({"kind": "research", "category": "security"}, 1),
        ({"kind": "research", "category": "behavior"}, 3),
        ({"kind": "research", "category": "config"}, 5),
        ({"kind": "research", "category": "syntax"}, 7),
        ({"kind": "research", "category": "migration"}, 30),
        ({"kind": "research", "category": "unheard of"}, 7),
        ({"kind": "research"}, 7),
        ({"kind": "fact", "expires_at": "2026-03-20T12:00:00Z"}, 2),
        ({"kind": "pattern", "expires_at": "2027-03-18T12:00:00Z"}, 365),
        ({"kind": "note", "expires_at": "2027-03-18T12:00:00Z"}, 365),
    ],
)
def test_a_record_goes_stale_on_time_and_is_archived_a_week_later(memory, clock, fields, days):
    record_id = memory.add("text", **fields).id
    states = []
    for span in (days, 7):
        for step in ({"days": span, "microseconds": -1}, {"microseconds": 1}):
            clock.advance(**step)
            states.append(state_after_compaction(memory, record_id))

    assert states == ["fresh", "stale", "stale", "archived"]


@pytest.mark.parametrize(
    ("kind", "days"),
    [("note", 90), ("message", 90), ("made up", 90), ("iteration", 90), ("handoff", 90), ("scratch", 1)],
)
def test_other_records_are_archived_on_time_without_going_stale(memory, clock, kind, days):
    record_id = memory.add("text", kind=kind).id
    clock.advance(days=days, microseconds=-1)
    assert state_after_compaction(memory, record_id) == "fresh"

    clock.advance(microseconds=1)
    assert state_after_compaction(memory, record_id) == "archived"


def test_scratch_ends_with_its_own_session(memory):
    memory.add_batch([{"content": name, "kind": "scratch", "session": name} for name in ("ended", "open", "unknown")])
    for name, project, status in [("ended", "global", "done"), ("open", "global", "open"), ("open", "other", "done")]:
        memory.add("a session", kind="session", key=name, project=project, status=status)

    assert memory.compact().archived == 1
    assert listed(memory, archived=True) == ["ended"]


@pytest.mark.parametrize(("kind", "kept"), [("iteration", 20), ("handoff", 10)])
def test_only_the_newest_of_each_scope_stay(memory, clock, kind, kept):
    add_numbered(memory, clock, kept + 2, kind=kind, project="a")
    add_numbered(memory, clock, kept, kind=kind, project="b")

    assert memory.compact().archived == 2
    assert listed(memory, project="a", archived=True) == ["1", "0"]


def test_an_open_sessions_iterations_are_never_archived(memory, clock):
    session = memory.add("a session", kind="session", key="s1", status="open").id
    add_numbered(memory, clock, 25, kind="iteration", session="s1")
    clock.advance(days=100)
    memory.add("still at work", session="s1")  # a day without a write would close it
    assert [memory.compact().archived for _ in range(2)] == [0, 0]

    memory.patch(session, status="done")
    assert memory.compact().archived == 25


def test_age_runs_from_the_later_of_updating_and_verifying(memory, clock):
    old, recent = clock.ago(days=100), clock.ago(days=1)
    memory.add("updated", created_at=old, updated_at=recent, verified_at=old)
    memory.add("verified", created_at=old, verified_at=recent)
    memory.add("neither", created_at=old, verified_at=old)
    memory.compact()

    assert listed(memory, archived=True) == ["neither"]


def test_the_policy_in_force_applies_to_records_written_under_another(open_memory, clock):
    record_id = open_memory(retention_days=1).add("text").id
    clock.advance(days=1000)

    assert state_after_compaction(open_memory(retention_days=0), record_id) == "fresh"
    assert state_after_compaction(open_memory(lifetimes={"note": {"stale_days": 999}}), record_id) == "stale"
    assert state_after_compaction(open_memory(retention_days=1000), record_id) == "archived"


def test_the_policy_reports_defaults_and_overrides(open_memory):
    policy = open_memory(retention_days=30, lifetimes={"pattern": {"stale_days": 2}}).policy()

    assert (policy.retention_days, policy.dedup_window_seconds, policy.archive_days) == (30, 86_400, None)
    assert (policy.lifetimes["pattern"].stale_days, policy.lifetimes["handoff"].keep_newest) == (2, 10)


def test_a_stale_record_is_out_of_lookup_and_listed_for_a_recheck(memory, clock):
    memory.add("walrus", kind="pattern", created_at=clock.ago(days=7))
    memory.add("fresh")

    assert (found(memory, "walrus"), found(memory)) == ([], ["fresh"])
    assert found(memory, "walrus", include_stale=True) == listed(memory, only_stale=True) == ["walrus"]
    assert [record.stale for record in memory.list().records] == [False, True]


def test_the_stale_filter_and_the_stale_flag_agree(open_memory, clock):
    memory = open_memory(lifetimes={"odd": {"stale_days_by_category": {"security": 2, "config": 0}}})
    names = ("kind", "category", "created_at", "verified_at", "expires_at", "pinned")
    mixes = product(
        ("note", "pattern", "research", "odd"),
        (None, "security", "config", "migration"),
        [clock.ago(days=days) for days in (0, 1, 5, 7, 30)],
        (None, clock.ago(days=2)),
        (None, clock.now, clock.ago(microseconds=-1)),
        (False, True),
    )
    memory.add_batch([{"content": str(n), **dict(zip(names, mix, strict=True))} for n, mix in enumerate(mixes)])

    records = memory.list(limit=1000).records
    flagged = [record.content for record in records if record.stale]

    assert 0 < len(flagged) == memory.stats().stale < len(records)
    assert listed(memory, only_stale=True, limit=1000) == flagged
    assert listed(memory, include_stale=False, limit=1000) == [record.content for record in records if not record.stale]


@pytest.mark.parametrize(("expires_in", "dropped"), [(-1, True), (1, False)])
def test_verifying_restarts_the_age_and_drops_only_a_past_expiry(memory, clock, expires_in, dropped):
    expiry = clock.ago(days=-expires_in)
    record_id = memory.add("walrus", kind="pattern", created_at=clock.ago(days=10), expires_at=expiry).id

    record = memory.verify(record_id)

    assert (record.verified_at, record.version, record.expires_at) == (clock.now, 1, None if dropped else expiry)
    assert found(memory, "walrus") == ["walrus"]


@pytest.mark.parametrize(
    "successor", [{"project": "shop"}, {"project": "global"}, {"project": "garden"}, {"user": "bob"}]
)
@pytest.mark.parametrize("project", ["shop", "global"])
def test_the_stale_count_leaves_out_what_its_list_does(memory, clock, project, successor):
    old = memory.add("old", project=project, expires_at=clock.ago(days=1)).id
    memory.add("new", relations=[{"type": "supersedes", "to": old}], **successor)

    in_project = memory.list(project=project, include_global=False, only_stale=True).records
    assert memory.stats(user="default", project=project).stale == len(in_project)
    assert memory.stats().stale == len(memory.list(all_projects=True, only_stale=True).records)


def test_an_archived_record_can_be_searched_and_restored_to_stay(memory, clock):
    record_id = memory.add("walrus", created_at=clock.ago(days=100), expires_at=clock.ago(days=10)).id
    memory.compact()
    live = memory.lookup("walrus")
    assert (live.results, "archive" in live.hint) == ([], True)
    assert found(memory, "walrus", archived=True) == ["walrus"]

    record = memory.restore(record_id)

    assert (record.archived_at, record.expires_at, record.verified_at) == (None, None, clock.now)
    assert memory.compact().archived == 0
    assert (found(memory, "walrus"), found(memory, "walrus", archived=True)) == (["walrus"], [])


def test_a_record_archived_by_hand_stays_there_until_it_is_restored(memory, clock):
    record_id = memory.add("walrus", kind="fact").id

    archived = memory.archive(record_id)

    assert (archived.archived_at, archived.version) == (clock.now, 1)
    clock.advance(days=1)
    memory.compact()
    assert memory.archive(record_id) == archived
    assert (found(memory, "walrus"), found(memory, "walrus", archived=True)) == ([], ["walrus"])
    memory.restore(record_id)
    assert found(memory, "walrus") == ["walrus"]


def test_archiving_a_pinned_record_unpins_it_in_a_new_version(memory):
    record_id = memory.add("walrus", pinned=True).id

    assert memory.archive(record_id).archived_at

    assert [version.pinned for version in memory.history(record_id).versions] == [True, False]


def test_archiving_frees_a_key_and_restoring_needs_it_back(memory, clock):
    old = memory.add("old", key="k", created_at=clock.ago(days=100)).id
    memory.compact()
    new = memory.upsert("new", key="k")
    assert new.created

    with pytest.raises(ConflictError) as conflict:
        memory.restore(old)
    assert conflict.value.record.id == new.id


def test_the_archive_is_deleted_only_when_archive_days_have_passed(open_memory, clock):
    keeping, deleting = open_memory(), open_memory(archive_days=30)
    record_id = keeping.add("old", created_at=clock.ago(days=1000)).id
    assert (deleting.compact().archived, deleting.stats().archived) == (1, 1)
    clock.advance(days=29)
    assert deleting.compact().deleted == 0

    clock.advance(days=1)
    assert (keeping.compact().deleted, deleting.compact().deleted) == (0, 1)
    with pytest.raises(NotFoundError):
        keeping.get(record_id)
