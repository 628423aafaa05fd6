import json


def test_users_are_listed_in_pages_and_deleted(command):
    for user in ("ann", "bob"):
        command("add", "a note", "--user", user)
    first = command("users", "list", "--limit", 1)
    assert first.stdout.splitlines()[1].split() == ["ann", "1", "1", "0"]
    assert command("users", "list", "--cursor", first.stderr.split()[-1]).stdout.splitlines()[1].split()[0] == "bob"
    assert command("users", "delete", "ann", "--dry-run").stdout == "Would delete records: 1, keys: 0, grants: 0.\n"
    assert command("users", "delete", "ann").stdout == "Deleted records: 1, keys: 0, grants: 0.\n"
    assert [one["user"] for one in json.loads(command("users", "list", "--json").stdout)["users"]] == ["bob"]


def test_a_deletion_that_leaves_something_says_so(command, state_dir):
    command("add", "a note", "--user", "ann")
    (state_dir / "files/ann/mine.txt").write_text("not memoryd's")
    done = command("users", "delete", "ann")
    assert (done.returncode, "Not erased: files:" in done.stderr) == (7, True)
