import json


def test_keys_are_made_listed_and_revoked_with_no_server(command):
    key = command("keys", "create", "--user", "ann", "--read-only", "--name", "laptop").stdout.strip()
    second = command("keys", "create", "--all-users", "--json")
    assert (json.loads(second.stdout)["all_users"], second.stderr) == (True, "")
    assert command("keys", "revoke", json.loads(second.stdout)["id"]).returncode == 0
    table = command("keys", "list").stdout
    assert [line.split()[1:4] for line in table.splitlines()[1:]] == [
        ["laptop", "ann", "(all)"],
        ["(all)", "(all)", "nothing"],
    ]
    assert key.startswith("memd_")
    assert key not in table + command("keys", "list", "--json").stdout


def test_a_key_is_never_made_for_a_guessed_user(command, monkeypatch):
    monkeypatch.setenv("MEMORY_USER", "ann")
    for flags in ([], ["--user", "ann", "--all-users"]):
        assert command("keys", "create", *flags).returncode == 2
    assert command("keys", "revoke", "absent").returncode == 3
    assert json.loads(command("keys", "list", "--json").stdout) == {"keys": []}


def test_a_grant_is_written_as_a_lookup_names_a_shared_scope(command):
    made = json.loads(command("keys", "create", "--user", "ann", "--shared", "acme:docs/handbook", "--json").stdout)
    assert made["shared"] == [{"user": "acme", "project": "docs/handbook"}]
    assert command("keys", "list").stdout.split()[-1] == "acme:docs/handbook"
    assert command("keys", "create", "--user", "ann", "--shared", "acme:").returncode == 2
