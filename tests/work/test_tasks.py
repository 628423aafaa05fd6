from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd import ConflictError, InvalidInputError, NotFoundError
from tests.contents import load


def titles(records):
    return [record.title for record in records]


def test_a_task_goes_forward_one_stage_at_a_time_and_back_to_any(api):
    created = api.post("/v1/tasks", json={"title": "Split the worker"})
    assert (created.status_code, created.json()["status"]) == (201, "backlog")

    def move(to, **fields):
        return api.post(f"/v1/tasks/{created.json()['id']}/move", json={"to": to, **fields})

    assert [move(to).json()["status"] for to in ("in_progress", "testing", "testing")] == [
        "in_progress",
        "testing",
        "testing",
    ]
    refusal = move("done")
    assert (refusal.status_code, refusal.json()["code"]) == (409, "move_not_allowed")
    assert "verified, in_progress, backlog" in refusal.json()["detail"]
    assert move("verified").json()["errors"][0]["field"] == "verified_by"
    assert move("verified", verified_by="ci").json()["metadata"] == {"verified_by": "ci"}
    assert move("done").json()["status"] == "done"
    assert move("testing").json()["metadata"] == {}
    assert move("verified").status_code == 422


def test_patch_and_put_obey_the_same_rules(memory):
    task = memory.tasks.add("t", key="k", status="testing")

    for write in (
        lambda **fields: memory.patch(task.id, **fields),
        lambda **fields: memory.upsert("c", kind="task", key="k", **fields),
    ):
        with pytest.raises(ConflictError):
            write(status="done")
        with pytest.raises(InvalidInputError, match="verified_by"):
            write(status="verified")
        with pytest.raises(InvalidInputError, match="backlog, in_progress"):
            write(status="closed")
    assert memory.patch(task.id, status="verified", metadata={"verified_by": "ana"}).version == 2


def test_of_many_claimants_on_two_connections_one_wins(open_memory):
    stores = [open_memory(), open_memory()]
    task = stores[0].tasks.add("t").id

    def claim(number):
        try:
            return stores[number % 2].tasks.claim(task, f"agent-{number}").assignee
        except ConflictError as error:
            return error.code

    with ThreadPoolExecutor(16) as pool:
        outcomes = list(pool.map(claim, range(16)))

    stored = stores[1].get(task)
    assert sorted(outcomes) == [stored.assignee, *["already_claimed"] * 15]
    assert stored.status == "in_progress"
    assert stores[0].tasks.move(task, "backlog").assignee is None


def test_only_a_task_of_ones_own_can_be_moved(memory):
    for record_id, user in ((memory.add("note").id, None), (memory.tasks.add("t").id, "kim")):
        with pytest.raises(NotFoundError):
            memory.tasks.claim(record_id, "ana", user=user)


def test_the_board_orders_by_priority_and_lists_what_is_ready(memory):
    low = memory.tasks.add("low", priority="low")
    memory.tasks.add("plain")
    blocker = memory.tasks.add("blocker", priority=1, relations=[{"type": "blocks", "to": low.id}])
    memory.tasks.add("waiting", priority=0, relations=[{"type": "blocked_by", "to": blocker.id}])
    memory.tasks.add("elsewhere", project="other")

    board = memory.tasks.board()
    assert titles(board.columns["backlog"]) == ["waiting", "blocker", "plain", "low"]
    assert titles(board.ready) == ["blocker", "plain"]

    for stage in ("in_progress", "testing", "verified", "done"):
        memory.tasks.move(blocker.id, stage, verified_by="ci")
    board = memory.tasks.board(limit=2)
    assert titles(board.ready) == ["waiting", "plain"]
    assert board.counts == {"backlog": 3, "in_progress": 0, "testing": 0, "verified": 0, "done": 1}


def test_an_imported_task_with_another_status_counts_as_backlog(memory):
    load(memory, [{"kind": "task", "title": "t", "status": "open"}])

    [task] = memory.tasks.board().ready

    assert memory.patch(task.id, tags=["x"]).status == "open"
    assert memory.tasks.claim(task.id, "ana").status == "in_progress"


def test_new_metadata_keeps_the_verifier_until_the_task_goes_back(memory):
    task = memory.tasks.add("t", status="testing").id
    memory.tasks.move(task, "verified", verified_by="ci")

    assert memory.patch(task, metadata={"a": 1}).metadata == {"a": 1, "verified_by": "ci"}
    assert memory.patch(task, status="done", metadata={}).metadata == {"verified_by": "ci"}
    assert memory.patch(task, status="testing", metadata={"b": 2}).metadata == {"b": 2}
