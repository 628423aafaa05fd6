from memoryd.store import changes
from tests.contents import found, parsed


def after(store, position):
    with store.read() as tx:
        return changes.after(tx, position, limit=100)


def test_each_change_is_logged_in_order_and_a_refused_or_empty_write_is_not(memory, store, clock):
    record_id = memory.add("one").id
    memory.add("one")
    memory.patch(record_id, content="two", updated_at=clock.ago(days=100))
    memory.patch(record_id, content="two")
    memory.compact()
    for verb in (memory.restore, memory.verify, memory.delete):
        verb(record_id)

    log = after(store, 0)

    assert [change.op for change in log] == ["add", "update", "archive", "restore", "verify", "delete"]
    assert {change.record_id for change in log} == {record_id}
    assert after(store, log[3].position) == log[4:]


def test_compaction_trims_old_changes_and_a_cursor_behind_them_is_told(memory, store, clock):
    memory.add("old")
    [old] = after(store, 0)
    clock.advance(days=8)
    recent = memory.add("recent").id
    memory.compact()

    assert after(store, 0) is None
    assert [change.record_id for change in after(store, old.position)] == [recent]


def test_the_log_is_bounded_in_length_too(memory, store, monkeypatch):
    monkeypatch.setattr(changes, "KEPT_CHANGES", 3)
    memory.add_batch([{"content": str(n)} for n in range(10)])
    memory.compact()

    assert (after(store, 6), len(after(store, 7))) == (None, 3)


def test_positions_keep_rising_after_the_log_was_emptied(memory, store, clock):
    memory.add("old")
    [old] = after(store, 0)
    clock.advance(days=8)
    memory.compact()
    assert after(store, old.position) == []

    memory.add("new")
    assert [change.op for change in after(store, old.position)] == ["add"]


def test_readers_that_fell_behind_start_afresh(memory, store, clock, state_dir):
    first = memory.add("walrus one").id
    memory.compact()
    assert found(memory, "walrus") == ["walrus one"]
    memory.add("walrus two")
    memory.delete(first)
    clock.advance(days=8)
    store.write(lambda tx: changes.trim(tx, up_to=changes.head(tx)))

    assert found(memory, "walrus") == ["walrus two"]
    memory.close()
    file = state_dir / "files/default/global/memory.jsonl"
    assert [line["content"] for line in parsed(file.read_bytes())] == ["walrus two"]
