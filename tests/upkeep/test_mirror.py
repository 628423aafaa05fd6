import random
import shutil
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from memoryd import NotFoundError, StorageError
from memoryd.store import rows
from memoryd.upkeep import mirror
from tests.contents import exported, listed, load, parsed
from tests.processes import eventually, run_command


@pytest.fixture
def live(state_dir):
    return state_dir / "files" / "default" / "global" / "memory.jsonl"


@pytest.fixture
def archive(live):
    return live.with_name("memory-archived.jsonl")


def lines(path):
    """The content of each line, or None for a deletion."""
    return [line.get("content") for line in parsed(path.read_bytes())] if path.exists() else []


def current(path):
    last = {line["id"]: line.get("content") for line in parsed(path.read_bytes())}
    return sorted(filter(None, last.values()))


def test_the_file_follows_adds_edits_and_deletes_by_appending(open_memory, live):
    memory = open_memory(background=True)
    record_id = memory.add("one").id
    eventually(lambda: lines(live) == ["one"])
    memory.patch(record_id, content="two")
    eventually(lambda: lines(live) == ["one", "two"])
    memory.delete(record_id)
    eventually(lambda: len(lines(live)) == 3)

    assert parsed(live.read_bytes())[-1] == {"id": record_id, "deleted": True}


def test_with_no_background_task_closing_brings_the_files_up_to_date(open_memory, live):
    for text in ("one", "two"):
        with open_memory() as memory:
            memory.add(text)

    assert live.read_bytes() == exported(open_memory())
    assert lines(live) == ["one", "two"]


def test_compaction_leaves_one_line_a_version_and_moves_the_archived_across(memory, clock, live, archive):
    ids = [memory.add(text).id for text in ("aged", "edited", "deleted")]
    memory.compact()
    clock.advance(days=100)
    memory.patch(ids[1], content="edited again")
    memory.delete(ids[2])

    assert [memory.compact().files_rewritten for _ in range(2)] == [2, 0]
    assert (lines(live), lines(archive)) == (["edited", "edited again"], ["aged"])


def test_a_restored_record_changes_files_before_any_compaction(memory, clock, live, archive):
    record_id = memory.add("back", created_at=clock.ago(days=100)).id
    memory.compact()
    memory.restore(record_id)
    memory.close()

    assert (current(live), current(archive)) == (["back"], [])


DAMAGE = {
    "torn last line": lambda path: path.write_bytes(path.read_bytes() + b'{"id": "x", "cont'),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:30]),
    "overwritten": lambda path: path.write_bytes(b"\xff\x00 rubbish\n"),
    "file lost": lambda path: path.unlink(),
    "folder lost": lambda path: shutil.rmtree(path.parents[2]),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("then", ["compact", "add", "nothing"])
def test_a_lost_or_damaged_file_is_rebuilt(memory, live, damage, then):
    memory.add("one")
    memory.compact()
    DAMAGE[damage](live)

    if then == "add":
        memory.add("two")
    memory.compact() if then == "compact" else memory.close()

    assert lines(live) == (["one", "two"] if then == "add" else ["one"])


def test_a_record_added_while_its_file_is_rewritten_gets_one_line(memory, live, monkeypatch):
    memory.add("one")
    replacing, late = mirror.replacing, ["two"]

    def add_first(path):
        if late:
            memory.add(late.pop())
        return replacing(path)

    monkeypatch.setattr(mirror, "replacing", add_first)
    memory.compact()
    memory.compact()

    assert lines(live) == ["one", "two"]


def test_two_writers_on_one_folder_write_each_line_once(open_memory, live):
    memories = [open_memory(background=True), open_memory(background=True)]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: memories[n % 2].add(str(n)), range(40)))
    for memory in memories:
        memory.close()

    assert sorted(lines(live), key=int) == [str(n) for n in range(40)]


def test_folder_names_are_safe_and_distinct_on_every_file_system(memory, state_dir):
    plain = ["shop", "my-app_2.0"]
    awkward = ["Shop", "SHOP", "shop.", "shop ", "..", ".", "../../out", "/abs", "a\\b", "c:", "a?*", "con", "nul.txt"]
    awkward += ["é", "e\u0301", "记" * 200, ".store.json"]
    memory.add_batch([{"content": name, "user": name, "project": name} for name in plain + awkward])
    memory.compact()

    folders = {lines(path)[0]: path.parent for path in state_dir.glob("files/*/*/memory.jsonl")}

    assert sorted(folders) == sorted(plain + awkward)
    assert [folders[name] for name in plain] == [state_dir / "files" / name / name for name in plain]
    names = [folder.name for folder in folders.values()]
    assert len({unicodedata.normalize("NFC", name).casefold().rstrip(". ") for name in names}) == len(names)
    for name in names:
        assert not set(name) & set('<>:"/\\|?*')
        assert name.split(".")[0] not in ("", "con", "nul")
        assert len(name.encode()) <= 255


def test_another_stores_folder_is_moved_aside_with_advice(memory, other, state_dir, live, caplog):
    other.add("theirs")
    other.close()
    shutil.copytree(other.settings.state_dir / "files", state_dir / "files")
    memory.add("ours")
    memory.compact()

    [aside] = state_dir.glob("files-set-aside-*")
    assert (lines(aside / "default/global/memory.jsonl"), lines(live)) == (["theirs"], ["ours"])
    assert f'memoryd import "{aside}"' in caplog.text


def test_importing_the_folder_rebuilds_a_lost_database(eventful, open_memory, state_dir, tmp_path):
    gone, edited = (eventful.add(text, kind="fact").id for text in ("deleted", "first"))
    eventful.compact()
    eventful.delete(gone)
    eventful.patch(edited, content="second")
    before = exported(eventful)
    eventful.close()
    survivor = tmp_path / "survivor"
    shutil.copytree(state_dir / "files", survivor / "files")

    result = run_command("import", survivor / "files", state_dir=survivor, retention_days=0)

    assert result.returncode == 0, result.stderr
    assert sorted(exported(open_memory(state_dir=survivor)).split(b"\n")) == sorted(before.split(b"\n"))


def test_files_that_cannot_be_written_degrade_health_and_catch_up_later(open_memory, state_dir, live):
    state_dir.mkdir()
    (state_dir / "files").write_text("in the way")
    memory = open_memory(background=True)
    memory.add("safe")

    eventually(lambda: memory.health().status == "degraded")
    assert listed(memory) == ["safe"]
    with pytest.raises(StorageError, match="safe in the database"):
        memory.compact()

    (state_dir / "files").unlink()
    eventually(lambda: memory.health().status == "ok")
    assert lines(live) == ["safe"]


def test_an_edit_appends_its_own_line_and_nothing_is_written_again(memory, live):
    record_id = memory.add("0").id
    for version in range(1, 40):
        memory.patch(record_id, content=str(version))
    memory.compact()
    before, inode = live.read_bytes(), live.stat().st_ino

    memory.patch(record_id, content="40")

    assert memory.compact().files_rewritten == 0
    assert live.stat().st_ino == inode
    assert [line["content"] for line in parsed(live.read_bytes().removeprefix(before))] == ["40"]


def test_a_record_that_is_verified_again_and_again_does_not_swell_its_file(memory, live, clock, monkeypatch):
    monkeypatch.setattr(mirror, "_SLACK_BYTES", 0)
    record_id = memory.add("x" * 1000).id
    for _ in range(20):
        clock.advance(seconds=1)
        memory.verify(record_id)
        memory._mirror.follow()

    assert len(lines(live)) <= 4


@pytest.mark.parametrize("seed", range(6))
def test_the_files_hold_every_version_however_far_they_lag(memory, other, state_dir, clock, monkeypatch, seed):
    chance, ids, copies = random.Random(seed), [], []
    monkeypatch.setattr(mirror, "_BATCH", chance.choice([1, 2, 5, 1000]))
    steps = [
        lambda one: memory.patch(one, content=str(chance.random())),
        lambda one: memory.patch(one, content=str(chance.random())),
        lambda one: memory.verify(one),
        lambda one: memory.restore(one),
        lambda one: memory.delete(one),
        lambda one: copies.append(exported(memory)),
        lambda one: copies and load(memory, chance.choice(copies)),
        lambda one: memory._store.write(lambda tx: archive_now(tx, one)),
        lambda one: memory._mirror.follow(),
    ]
    ids += [memory.add(str(number)).id for number in range(3)]
    memory._mirror.follow()
    for _ in range(80):
        clock.advance(seconds=1)
        with suppress(NotFoundError):
            chance.choice(steps)(chance.choice(ids))
    memory._mirror.follow()

    assert memory._mirror.differences() == []
    for path in state_dir.glob("files/*/*/*.jsonl"):
        assert load(other, path.read_bytes()).errors == []
    assert sorted(exported(other).splitlines()) == sorted(exported(memory).splitlines())


def archive_now(tx, record_id):
    if stored := rows.by_id(tx, record_id):
        rows.replace(tx, stored, stored.record.model_copy(update={"archived_at": tx.moment}))


def test_versions_that_an_import_brings_together_each_get_their_line(memory, other, live):
    record_id = other.add("one").id
    load(memory, exported(other))
    memory.compact()
    for text in ("two", "three", "four"):
        other.patch(record_id, content=text)

    load(memory, exported(other))
    memory.close()

    assert lines(live) == ["one", "two", "three", "four"]


@pytest.mark.sqlite
def test_two_databases_with_one_state_folder_do_not_take_turns_at_setting_files_aside(open_memory, state_dir):
    both = [open_memory(database_url=f"sqlite:///{name}.db") for name in "ab"]
    for _ in range(5):
        for memory in both:
            memory.add("text", dedup=False)
            with suppress(StorageError):
                memory.compact()

    assert len(list(state_dir.glob("files-set-aside-*"))) == 2
    with pytest.raises(StorageError, match="its own state_dir"):
        both[1].compact()
