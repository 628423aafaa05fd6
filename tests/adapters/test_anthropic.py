import asyncio
import random
import re
from collections import Counter
from contextlib import suppress

import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from memoryd.adapters.anthropic import AsyncMemorydTool, MemorydTool

pytestmark = pytest.mark.adapters

NAMES = ["a", "a", "a.md", "ab", ".hidden", "%_", "日本 語"]
TEXTS = ["", " ", "\n", "one", "one\n", "one\ntwo\n\n", "é\r\ntwo\u2028x", "1\n2\n3\n4\ntwo\n6\n7\n8", "long " * 300]


@pytest.fixture
def tool(memory):
    return MemorydTool(memory)


def run(tool, command, **fields):
    return tool.call({"command": command, **fields})


def create(tool, *names):
    for name in names:
        run(tool, "create", path=f"/memories/{name}", file_text=name)


def files(backend, **scope):
    return {record.key: record.content for record in backend.list(**scope, limit=1_000).records}


def some_command(pick, existing):
    def path():
        new = "/".join(["/memories", *pick.choices(NAMES, k=pick.randint(0, 3))])
        odd = pick.choice([f"{new}/", new.replace("s/", "s//./"), "/memories/../out", "/etc/passwd", "memories/a"])
        return pick.choices([pick.choice(existing or [new]), new, odd], weights=[6, 3, 1])[0]

    text, view_range = pick.choice(TEXTS), pick.choice([None, None, [pick.randint(-1, 4), pick.randint(-2, 9)], [1]])
    commands = [
        {"command": "create", "path": "/".join(["/memories", *pick.choices(NAMES, k=3)]), "file_text": text},
        {"command": "create", "path": path(), "file_text": text},
        {"command": "view", "path": path(), "view_range": view_range},
        {"command": "str_replace", "path": path(), "old_str": pick.choice(["one", "two", "\n", ""]), "new_str": text},
        {"command": "insert", "path": path(), "insert_line": pick.randint(-1, 3), "insert_text": text},
        {"command": "rename", "old_path": path(), "new_path": path()},
        {"command": "delete", "path": path()},
    ]
    return pick.choices(commands, weights=[2, 2, 4, 4, 3, 4, 1])[0]


def outcome(call, command):
    """Errors are worded differently, and on a disk a folder has the size of its index."""
    try:
        reply = call(command)
    except ToolError:
        return None
    if reply.startswith("Here're"):
        return re.sub(r"(?m)^\S+\t(?=.*/$)", "", re.sub(r"\n\S+\t", "\n", reply, count=1))
    return reply


def without_empty_folders(root):
    for path in sorted(root.rglob("*"), reverse=True):
        with suppress(OSError):
            path.rmdir()
    return {f"/memories/{path.relative_to(root).as_posix()}": path for path in sorted(root.rglob("*"))}


def test_generated_commands_give_what_they_give_on_the_sdks_own_tool(backend, tmp_path):
    succeeded = Counter()
    for seed in range(2):
        pick, project, paths = random.Random(seed), f"seed-{seed}", {}
        reference = BetaLocalFilesystemMemoryTool(str(tmp_path / project))
        blocking, awaited = MemorydTool(backend, project=project), AsyncMemorydTool(backend, project=project)
        ours = (lambda command, tool=awaited: asyncio.run(tool.call(command))) if seed % 2 else blocking.call
        for step in range(250):
            command = some_command(pick, [*paths])
            expected = outcome(reference.call, command)
            assert outcome(ours, command) == expected, (seed, step, command)
            succeeded[command["command"]] += expected is not None
            paths = without_empty_folders(reference.memory_root)
            on_disk = {name: path.read_bytes().decode() for name, path in paths.items() if path.is_file()}
            assert files(backend, project=project) == on_disk, (seed, step, command)
        assert blocking.clear_all_memory() == reference.clear_all_memory()
        assert files(backend, project=project) == {}
    assert min(succeeded.values()) >= 5, succeeded


def test_a_renamed_folder_takes_its_files_with_their_history_and_leaves_its_namesakes(tool, memory):
    create(tool, "a/one", "a/deep/two", "ab/three")
    run(tool, "insert", path="/memories/a/one", insert_line=0, insert_text="new")
    run(tool, "rename", old_path="/memories/a", new_path="/memories/b")
    assert sorted(files(memory)) == ["/memories/ab/three", "/memories/b/deep/two", "/memories/b/one"]
    [moved] = memory.list(key="/memories/b/one").records
    assert (moved.title, memory.history(moved.id).versions[0].content) == ("/memories/b/one", "a/one")


@pytest.mark.parametrize("taken", ["one", "two"])
def test_a_rename_that_meets_another_writer_moves_nothing(tool, memory, before_next, taken):
    create(tool, "a/one", "a/two")
    before_next(memory, "patch", lambda: create(tool, f"b/{taken}"))
    with pytest.raises(ToolError, match="Nothing was renamed"):
        run(tool, "rename", old_path="/memories/a", new_path="/memories/b")
    assert files(memory) == {f"/memories/{name}": name for name in ("a/one", "a/two", f"b/{taken}")}


def test_a_rename_that_would_make_one_path_too_long_moves_nothing(tool, memory):
    create(tool, "a/" + "x" * 300, "a/short")
    before = files(memory)
    with pytest.raises(ToolError, match="under 400"):
        run(tool, "rename", old_path="/memories/a", new_path="/memories/" + "b" * 200)
    assert files(memory) == before


def test_two_edits_at_once_are_both_kept(tool, memory, before_next):
    create(tool, "one")
    before_next(memory, "patch", lambda: run(tool, "insert", path="/memories/one", insert_line=1, insert_text="two"))
    run(tool, "str_replace", path="/memories/one", old_str="one", new_str="1")
    assert files(memory) == {"/memories/one": "1\ntwo\n"}


def test_of_two_that_create_one_file_the_first_keeps_it(tool, memory, before_next):
    before_next(memory, "upsert", lambda: create(tool, "one"))
    with pytest.raises(ToolError, match="already exists"):
        run(tool, "create", path="/memories/one", file_text="late")
    assert files(memory) == {"/memories/one": "one"}


def test_files_are_kept_for_good_and_found_by_lookup(tool, memory, clock):
    run(tool, "create", path="/memories/drinks.md", file_text="Black coffee.")
    clock.advance(days=4_000)
    memory.compact()
    assert memory.lookup("coffee").results[0].key == "/memories/drinks.md"


def test_a_project_neither_shows_nor_clears_global_or_other_documents(memory):
    create(MemorydTool(memory), "one")
    memory.upsert("A handbook.", kind="document", key="handbook", project="shop")
    tool = MemorydTool(memory, project="shop")
    assert run(tool, "view", path="/memories").endswith("items:\n0B\t/memories")
    create(tool, "one")
    tool.clear_all_memory()
    assert files(memory, project="shop") == {"/memories/one": "one", "handbook": "A handbook."}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ({"command": "view"}, "path: is required"),
        ({"command": "format", "path": "/memories"}, "'format'"),
        ({"command": "create", "path": "/memoriesx", "file_text": ""}, "must be in /memories"),
        ({"command": "create", "path": "/memories/a\nb", "file_text": ""}, "printable"),
        ({"command": "create", "path": "/memories/a", "file_text": "\x00"}, "NUL"),
        ({"command": "create", "path": "/memories/a", "file_text": "x" * 1_000_001}, "1000000 characters"),
        ({"command": "delete", "path": "/memories/a/.."}, "cannot be deleted"),
    ],
)
def test_a_bad_command_tells_the_model_the_cause(tool, memory, command, cause):
    with pytest.raises(ToolError, match=cause):
        tool.call(command)
    assert files(memory) == {}


def test_the_model_is_told_when_memory_is_disabled(open_memory):
    with pytest.raises(ToolError, match="not saved, because memory is disabled"):
        create(MemorydTool(open_memory(enabled=False)), "one")


def test_files_are_their_own_users_and_show_edits_made_through_memoryd(open_memory):
    memory = open_memory(user="service")
    tool = MemorydTool(memory, user="ada")
    tool.call({"command": "create", "path": "/memories/a", "file_text": "tea"})
    memory.patch(memory.list(user="ada").records[0].id, user="ada", content="milk", metadata={"seen": True})
    tool.call({"command": "str_replace", "path": "/memories/a", "old_str": "milk", "new_str": "oat milk"})
    tool.call({"command": "rename", "old_path": "/memories/a", "new_path": "/memories/b"})
    assert tool.call({"command": "view", "path": "/memories/b"}).endswith("1\toat milk")
    assert (memory.users.delete("ada").records, memory.users.list().users) == (1, [])
