import pytest

from memoryd.capture.given import given_entry
from tests.transfer.sync.people import Person, sync_all

THIRTY, SIXTY = "The upload timeout is 30 seconds.", "The upload timeout is 60 seconds."
FROM_A_PROMPT = {"kind": "preference", "author": "user", "session": "monday", "source": "codex"}


@pytest.fixture
def memory(migrated, open_memory):
    return open_memory(project="shop")


@pytest.fixture
def add(memory, clock):
    def later(content, **fields):
        clock.advance(seconds=1)
        return memory.add(content, **{"kind": "fact", "dedup": False} | fields).id

    return later


def pairs(memory, **options):
    return [(one.older.id, one.newer.id) for one in memory.review(**options).pairs]


def test_a_preference_from_a_prompt_waits_until_it_is_verified_pinned_or_replaced(memory, add, clock):
    kept, pinned, replaced = (add(text, **FROM_A_PROMPT) for text in ("Be brief.", "Sign commits.", "Use npm."))
    add("Answer in German.", kind="preference")
    assert [one.id for one in memory.review().preferences] == [replaced, pinned, kept]

    memory.verify(kept)
    memory.patch(pinned, pinned=True)
    latest = add("Use pnpm.", **FROM_A_PROMPT, relations=[{"type": "supersedes", "to": replaced}])
    clock.advance(days=400)
    memory.patch(kept, tags=["style"])

    assert [one.id for one in memory.review().preferences] == [latest]


def test_stale_records_are_counted_beyond_the_limit_and_leave_once_verified(memory, add, clock):
    ids = [add(text, kind="research") for text in ("Stripe allows 100 calls.", "Vite needs Node.", "S3 is regional.")]
    add("A draft", kind="scratch", expires_at=clock.now)
    clock.advance(days=8)
    memory.verify(ids[2])

    review = memory.review(limit=1)

    assert (review.counts.stale, [(one.id, one.stale) for one in review.stale]) == (2, [(ids[1], True)])


@pytest.mark.parametrize(
    ("older", "newer", "disagree"),
    [
        (THIRTY, SIXTY, True),
        ("Bob lives in Berlin.", "Bob moved from Berlin to Lisbon.", True),
        ("Deploys on Fridays are allowed.", "Deploys on Fridays are not allowed.", True),
        ("Always squash commits before merging.", "Don't squash commits before merging.", True),
        ("Use pnpm to install packages.", "Use yarn to install packages.", True),
        ("Invoices are rendered with WeasyPrint.", "Invoices are now rendered with Typst.", True),
        ("The API uses JWT tokens for auth.", "Auth in the API is done with JWT tokens.", False),
        (
            "Removed the unused retry helper from uploads",
            "Removed the unused retry helper from uploads (no callers)",
            False,
        ),
        ("Ann likes green tea.", "Ann likes green olives.", None),
        ("Gus is allergic to peanuts.", "Gus is allergic to shellfish.", None),
        ("The billing service is written in Go.", "The search service is written in Rust.", None),
        ("The mail worker retries 3 times.", "The export worker retries 5 times.", None),
        ("Fay lives in Oslo.", "Fay changed her flight to Oslo.", None),
        ("42", "?", None),
    ],
)
def test_two_records_are_a_pair_only_if_they_say_the_same_or_disagree(memory, add, older, newer, disagree):
    add(older)
    add(newer)
    found = [(one.older.content, one.newer.content, one.disagree) for one in memory.review().pairs]
    assert found == ([] if disagree is None else [(older, newer, disagree)])


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({"project": "blog"}, {}),
        ({"project": "global"}, {}),
        ({"user": "kim"}, {}),
        ({"kind": "message"}, {"kind": "message"}),
        ({"kind": "task"}, {}),
        ({"kind": "document"}, {"kind": "document"}),
        ({"pr_number": 1}, {"pr_number": 2}),
    ],
)
def test_records_of_other_places_or_events_are_not_a_pair(memory, add, one, other):
    add(THIRTY, **one)
    add(SIXTY, **other)
    assert pairs(memory, all_projects=True) == []


@pytest.mark.parametrize("relation", ["supersedes", "distinct_from"])
def test_a_relation_settles_a_pair_through_edits_and_restarts(memory, add, open_memory, relation):
    older, newer = add(THIRTY), add(SIXTY)
    assert pairs(memory) == [(older, newer)]

    memory.patch(older, relations=[{"type": relation, "to": newer}])
    assert pairs(memory) == []
    memory.patch(newer, content=SIXTY.replace("60", "90"), tags=["uploads"])
    assert pairs(memory) == pairs(open_memory(project="shop")) == []

    memory.patch(older, relations=[])
    assert pairs(memory) == [(older, newer)]


def test_pairs_follow_every_change_to_either_record(memory, add):
    older, newer = add(THIRTY), add("Carts live in Redis.")
    assert pairs(memory) == []
    memory.patch(newer, content=SIXTY)
    assert pairs(memory) == [(older, newer)]
    memory.archive(older)
    assert pairs(memory) == []
    memory.restore(older)
    assert pairs(memory) == [(older, newer)]
    memory.delete(newer)
    assert pairs(memory) == []


def test_a_series_is_not_offered_but_many_copies_are_worked_down_to_one(memory, add):
    for number in range(10):
        add(f"Released version {number} to the app store.")
        add("Carts live in Redis.")

    while found := pairs(memory):
        assert len({one for pair in found for one in pair}) == 2 * len(found)
        for older, newer in found:
            memory.patch(older, relations=[*memory.get(older).relations, {"type": "supersedes", "to": newer}])

    left = [one.content for one in memory.list().records]
    assert (left.count("Carts live in Redis."), len(left)) == (1, 11)


def test_only_the_latest_records_are_compared_but_each_with_all(memory, add):
    old_pair = add(THIRTY), add(SIXTY)
    first, _, last = add("Bob lives in Berlin."), add("Carts live in Redis."), add("Bob moved from Berlin to Lisbon.")

    assert (pairs(memory, compare=1), memory.review(compare=1).not_compared) == ([(first, last)], 4)
    assert (pairs(memory), memory.review().not_compared) == ([old_pair, (first, last)], 0)


def test_files_are_missing_as_the_last_hook_to_give_the_record_saw_them(memory, add):
    note = add("Uploads retry.", paths=["upload.py", "retry.py"])

    def missing_after(*gone, **scope):
        given = [given_entry(note, version=1, on="start", gone=gone)]
        add("Asked: hello", kind="exchange", metadata={"given": given}, **scope)
        return [(one.record.id, one.paths) for one in memory.review(all_projects=True).missing_files]

    assert memory.review().missing_files == []
    assert missing_after("retry.py") == [(note, ["retry.py"])]
    assert missing_after(project="blog") == [(note, ["retry.py"])]
    assert missing_after() == []
    memory.patch(note, paths=["upload.py"])
    assert missing_after("retry.py") == []


def test_an_exchange_cannot_bring_in_a_record_from_out_of_view_or_break_the_review(memory, add):
    theirs = [add("Uploads retry.", paths=["a.py"], **scope) for scope in ({"user": "kim"}, {"project": "blog"})]
    entries = [given_entry(one, version=1, on="start", gone=["a.py"]) for one in theirs]
    for given in (entries, "all", [None, {"id": 1}, {"id": "x", "gone": 5}, {"id": "y", "gone": [{}]}]):
        add("Asked: hello", kind="exchange", metadata={"given": given})

    assert memory.review().missing_files == []


def test_sync_conflicts_wait_until_they_are_settled(open_memory, tmp_path):
    ann, bob = (Person(name, open_memory, tmp_path) for name in ("ann", "bob"))
    record_id = ann.memory.add(THIRTY).id
    sync_all(ann, bob)
    for person in (ann, bob):
        person.memory.patch(record_id, content=f"Ask {person.name} about the timeout.", title=person.name)
    sync_all(ann, bob)

    review = ann.memory.review(all_projects=True, limit=1)
    assert (review.counts.conflicts, sorted(one.field for one in review.conflicts)) == (1, ["content", "title"])
    ann.memory.sync.settle(record_id)
    assert ann.memory.review().counts.conflicts == 0
