from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from memoryd import ConflictError, InvalidInputError
from tests.contents import found, listed


def test_a_repeat_is_answered_200_with_the_first_id(api):
    first = api.post("/v1/records", json={"content": "once"}).json()
    again = api.post("/v1/records", json={"content": "once"})

    assert again.status_code == 200
    assert again.json() == {"added": False, "reason": "duplicate", "existing_id": first["id"]}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"content": "café  au\nlait"}, {"content": " cafe\u0301 au lait "}),
        ({"tags": ["a"], "session": "s1"}, {"tags": ["b"], "session": "s2"}),
        ({"fingerprint": "f", "content": "one"}, {"fingerprint": "f", "content": "two"}),
        ({"pr_number": 5}, {"pr_number": "5"}),
        ({}, {"fingerprint": " ", "sha": "", "pr_number": None, "title": None}),
        ({"kind": "message", "fingerprint": "f"}, {"kind": "message", "fingerprint": "f"}),
        ({"key": "k"}, {"key": "k", "dedup": False}),
    ],
)
def test_these_are_one_record(memory, first, second):
    kept = memory.add(**{"content": "text", **first})

    assert kept.added
    assert memory.add(**{"content": "text", **second}).existing_id == kept.id


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"content": "timeout is 30 seconds"}, {"content": "timeout is 60 seconds"}),
        ({"content": "x²"}, {"content": "x2"}),
        ({"title": "a b", "content": "c"}, {"title": "a", "content": "b c"}),
        ({}, {"kind": "fact"}),
        ({}, {"project": "other"}),
        ({"fingerprint": "f"}, {"fingerprint": "f", "user": "other"}),
        ({"fingerprint": "f"}, {"fingerprint": "f", "sha": "abc"}),
        ({"fingerprint": "f", "pr_number": 0}, {"fingerprint": "f"}),
        ({"fingerprint": "f"}, {}),
        ({"sha": "5"}, {"pr_number": 5}),
        ({"pr_number": 5, "content": "one"}, {"pr_number": 5, "content": "two"}),
        ({"key": "a", "fingerprint": "f"}, {"key": "b", "fingerprint": "f"}),
        ({"key": "a"}, {}),
        ({}, {"dedup": False}),
        *(({"kind": kind},) * 2 for kind in ("message", "scratch", "task", "iteration", "phase", "handoff", "run")),
    ],
)
def test_these_are_two_records(memory, first, second):
    assert [memory.add(**{"content": "text", **fields}).added for fields in (first, second)] == [True, True]


def test_the_window_runs_from_the_first_write_and_repeats_do_not_extend_it(memory, clock):
    first = memory.add("once", created_at=clock.ago(days=3))
    clock.advance(hours=24, microseconds=-1)
    memory.compact()
    assert memory.add("once").existing_id == first.id

    clock.advance(microseconds=1)
    second = memory.add("once")

    assert second.added
    assert memory.add("once").existing_id == second.id


def test_the_window_is_configurable_and_zero_turns_it_off(open_memory, clock):
    short, off = open_memory(dedup_window_seconds=60), open_memory(dedup_window_seconds=0)
    short.add("once")
    assert off.add("once").added
    assert not short.add("once").added

    clock.advance(seconds=60)
    assert short.add("once").added


def test_a_forced_copy_neither_takes_nor_frees_the_first_records_key(memory):
    first = memory.add("once")
    memory.delete(memory.add("once", dedup=False).id)

    assert memory.add("once").existing_id == first.id


def test_add_delete_add_is_added_and_searchable(memory):
    memory.delete(memory.add("walrus").id)
    again = memory.add("walrus")

    assert [match.id for match in memory.lookup("walrus").results] == [again.id]


@pytest.mark.parametrize("fingerprint", [None, "f"])
@pytest.mark.parametrize(
    "free",
    [
        pytest.param(lambda memory, _: memory.clear(user="default", project="a"), id="clear"),
        pytest.param(lambda memory, _: memory.compact(), id="archive"),
        pytest.param(lambda memory, first: memory.patch(first, content="other"), id="rewrite"),
        pytest.param(
            lambda memory, first: memory.add("other", project="a", relations=[{"type": "supersedes", "to": first}]),
            id="supersede",
        ),
        pytest.param(
            lambda memory, first: memory.add("other", relations=[{"type": "supersedes", "to": first}]),
            id="supersede from global",
        ),
    ],
)
def test_a_record_that_is_out_of_sight_frees_its_key(memory, clock, free, fingerprint):
    record = {"content": "once", "project": "a", "fingerprint": fingerprint, "created_at": clock.ago(days=100)}
    free(memory, memory.add(**record).id)

    assert memory.add(**record).added


def test_retagging_or_verifying_keeps_the_key(memory):
    first = memory.add("once").id
    memory.patch(first, tags=["new"])
    memory.verify(first)

    assert memory.add("once").existing_id == first


def test_a_live_key_with_other_content_is_a_409_showing_the_stored_record(api, clock):
    api.post("/v1/records", json={"key": "timeout", "content": "30 s"})
    clock.advance(days=2)
    reply = api.post("/v1/records", json={"key": "timeout", "content": "60 s"})

    assert (reply.status_code, reply.json()["code"], reply.json()["record"]["content"]) == (409, "key_conflict", "30 s")


def test_a_batch_answers_in_order_and_dedups_within_itself(memory):
    stored = memory.add("old")
    results = memory.add_batch([{"content": text} for text in ("new", "old", "new")]).results

    assert [result.existing_id for result in results] == [None, stored.id, results[0].id]


@pytest.mark.parametrize(
    ("last", "error"),
    [
        ({"content": "clash", "key": "stored"}, ConflictError),
        ({"content": "clash", "key": "fresh", "project": "new"}, ConflictError),
        ({"content": "a\x00"}, InvalidInputError),
        ({"content": "task", "kind": "task", "status": "no such stage"}, InvalidInputError),
    ],
)
def test_a_batch_that_fails_leaves_no_trace(memory, last, error):
    memory.add("before", key="stored")
    good = [{"content": "walrus", "project": "new"}, {"content": "keyed", "key": "fresh", "project": "new"}]

    with pytest.raises(error, match=r"records\[2\]"):
        memory.add_batch([*good, last])

    assert listed(memory, all_projects=True) == ["before"]
    assert found(memory, "walrus", project="new") == []
    assert all(result.added for result in memory.add_batch(good).results)


def test_a_batch_holds_up_to_1000_records(memory):
    records = [{"content": f"n{n}"} for n in range(1001)]

    with pytest.raises(InvalidInputError, match="1000"):
        memory.add_batch(records)
    assert len(memory.add_batch(records[:1000]).results) == memory.stats().records == 1000


def test_one_add_sent_20_times_at_once_to_two_processes_is_stored_once(start_server):
    servers = [start_server(), start_server()]
    together = Barrier(20)

    def send(n):
        http, record = servers[n % 2].http, {"content": "only once"}
        together.wait()
        if n % 4 < 2:
            return http.post("/v1/records", json=record).json()
        return http.post("/v1/records/batch", json={"records": [record]}).json()["results"][0]

    with ThreadPoolExecutor(20) as pool:
        results = list(pool.map(send, range(20)))

    [winner] = [result["id"] for result in results if result["added"]]
    assert [result["existing_id"] for result in results if not result["added"]] == [winner] * 19
    for server in servers:
        assert [record["id"] for record in server.http.get("/v1/records").json()["records"]] == [winner]


def test_texts_of_stacked_marks_stay_distinct(memory):
    stacked = "a" + "\u0301\u0316" * 200_000

    assert [memory.add(text).added for text in (stacked, stacked + "\u0301", stacked)] == [True, True, False]
