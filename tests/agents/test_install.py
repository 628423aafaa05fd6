import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import ANY

import pytest

from memoryd import ConflictError
from memoryd.agents.hosts import NAMES, claude_code, entries
from memoryd.agents.hosts.install import changes_for
from memoryd.agents.hosts.relay import relay

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell, modes or links")

SETTINGS, CLAUDE, CURSOR, CODEX = ".claude/settings.json", ".claude.json", ".cursor/mcp.json", ".codex/config.toml"
GEMINI, OPENCODE = ".gemini/settings.json", "opencode/opencode.json"
CODEX_HOOKS, CURSOR_HOOKS, PLUGIN = ".codex/hooks.json", ".cursor/hooks.json", "opencode/plugins/memoryd.js"
AGENTS = {SETTINGS: "claude-code", CLAUDE: "claude-code", CURSOR: "cursor", CODEX: "codex", GEMINI: "gemini"}
AGENTS |= {OPENCODE: "opencode", CODEX_HOOKS: "codex", CURSOR_HOOKS: "cursor", PLUGIN: "opencode"}
READING = ["memory_lookup", "memory_context", "memory_get", "task_board"]
THEIR_HOOK = {"type": "command", "command": "say done"}
THEIRS = {
    SETTINGS: json.dumps({"model": "opus", "hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}, indent=4) + "\n",
    CLAUDE: '{\n  "history": "café \\ud83d",\n  "mcpServers": {\n    "git": {}\n  }\n}',
    CURSOR: '\ufeff{\r\n\t"theme": "dark"\r\n}\r\n',
    CODEX: "# Mine\nmodel = \"o3\"  # fast\n\n[mcp_servers.git]\ncommand = 'git-mcp'\n\n[tui]\nquiet = true\n",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return tmp_path / "home"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path):
    return tomllib.loads(path.read_text()) if path.suffix == ".toml" else json.loads(path.read_bytes())


def commands(settings, event):
    return [hook["command"] for group in read(settings)["hooks"][event] for hook in group["hooks"]]


@pytest.mark.parametrize("name", THEIRS)
def test_install_shows_its_change_is_safe_to_repeat_and_remove_restores_every_byte(command, home, name):
    path = put(home / name, THEIRS[name])

    preview = command("install", AGENTS[name], "--dry-run")
    assert [one for one in home.rglob("*") if one.is_file()] == [path]
    assert path.read_bytes() == THEIRS[name].encode()

    shown = command("install", AGENTS[name]).stdout
    assert shown.splitlines()[:-1] == preview.stdout.splitlines()[:-1]
    assert f"+++ {path}" in shown
    assert "memoryd" in json.dumps(read(path))

    installed = path.read_bytes()
    assert "already installed" in command("install", AGENTS[name]).stdout
    assert path.read_bytes() == installed

    command("install", AGENTS[name], "--remove")
    assert path.read_bytes() == THEIRS[name].encode()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (SETTINGS, '{\n  "permissions": {\n    "allow": [],\n    "deny": ["Read(.env)", "Bash(rm:*)"]\n  }\n}\n'),
        (SETTINGS, '{"hooks":{"Stop":[]},"permissions":{"allow":["Bash(ls)"]},"n":1.50,"s":"\\u00e9"}'),
        (CLAUDE, '{\n  "mcpServers": {},\r\n  "projects": {}\n}'),
        (CLAUDE, "{}\n"),
        (CODEX, ""),
        (CODEX_HOOKS, json.dumps({"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}})),
        (CURSOR_HOOKS, '{"version": 1, "hooks": {}}'),
        (CURSOR_HOOKS, '{"version": 1, "hooks": {"sessionEnd": [{"command": "say done"}]}}'),
        (GEMINI, '// Mine\n{\n  "url": "http://a//b", /* why */\n  "tools": {\n    "sandbox": true // safer\n  }\n}\n'),
        (OPENCODE, '{\n\t"permission": {\n\t\t"*": "ask",\n\t},\n\t// "mcp": {}\n}\n'),
    ],
)
def test_remove_leaves_the_home_as_it_was_however_a_file_is_written(command, home, name, content):
    path = put(home / name, content)
    for flags in (["--no-capture"], []):
        assert command("install", AGENTS[name], *flags).returncode == 0
    assert "memoryd" in path.read_text()

    command("install", AGENTS[name], "--remove")

    assert {one: one.read_bytes() for one in home.rglob("*") if one.is_file()} == {path: content.encode()}


def test_only_the_tools_that_read_are_approved_and_no_hook_is(command, home):
    put(home / OPENCODE, '{"permission": {"*": "ask"}}')
    for agent in NAMES:
        command("install", agent)

    assert read(home / SETTINGS)["permissions"] == {"allow": [f"mcp__memoryd__{name}" for name in READING]}
    assert read(home / GEMINI)["tools"] == {"allowed": [f"mcp_memoryd_{name}" for name in READING]}
    assert read(home / OPENCODE)["permission"] == {"*": "ask"} | {f"memoryd_{name}": "allow" for name in READING}
    assert "trust" not in (home / CODEX).read_text() + (home / GEMINI).read_text()


@pytest.mark.parametrize("rules", ["ask", {"memoryd_*": "deny"}])
def test_opencode_s_own_rules_for_our_tools_are_not_overridden(command, home, rules):
    path = put(home / OPENCODE, json.dumps({"permission": rules}))
    assert command("install", "opencode").returncode == 0
    assert read(path)["permission"] == rules


@pytest.mark.parametrize("agent", NAMES)
def test_status_shows_what_is_connected_and_when_its_hook_last_ran(command, agent, migrated):
    def hosts():
        return json.loads(command("status", "--json").stdout)["hosts"]

    assert hosts() == []
    command("install", agent, "--no-capture")
    assert [(one["host"], one["hooks"], one["tools"], one["capture"]) for one in hosts()] == [
        (agent, True, True, False)
    ]
    command("install", agent)
    assert f"{agent} (hooks, tools, capture): no hook has run yet" in command("status").stdout

    name = "sessionEnd" if agent == "cursor" else "SessionEnd"
    relay(json.dumps({"hook_event_name": name, "session_id": "s"}).encode(), {"host": agent})
    assert f"{agent} (hooks, tools, capture): last heard from 20" in command("status").stdout


def test_on_windows_no_hook_depends_on_a_posix_shell(command, home, monkeypatch):
    monkeypatch.setattr(sys, "executable", "C:/Users/Kim O'Neil/python.exe")
    for module in (claude_code, entries):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32", executable=sys.executable))
    for agent in ("claude-code", "gemini"):
        command("install", agent, "--no-capture")
        command("install", agent)

    ((hook,),) = (group["hooks"] for group in read(home / SETTINGS)["hooks"]["Stop"])
    assert (hook["command"], hook["args"]) == (sys.executable, ["-P", "-m", "memoryd", "hook", "--capture"])
    assert commands(home / GEMINI, "AfterAgent") == [
        "& 'C:/Users/Kim O''Neil/python.exe' -P -m memoryd hook --host gemini --capture"
    ]
    for agent in ("claude-code", "gemini"):
        command("install", agent, "--remove")
    assert not any(one.is_file() for one in home.rglob("*"))


@posix
def test_the_installed_hooks_remember_with_no_path_and_never_run_the_project_s_code(command, home, tmp_path):
    command("install", "claude-code")
    shop = put(tmp_path / "shop/memoryd.py", "raise SystemExit(2)").parent
    put(shop / ".claude/project.json", '{"name": "shop"}')

    def fire(name, **fields):
        (line,) = commands(home / SETTINGS, name)
        event = json.dumps({"hook_event_name": name, "cwd": str(shop), **fields})
        options = {"cwd": shop, "env": os.environ | {"PATH": ""}, "text": True}
        return subprocess.check_output(["/bin/sh", "-c", line], input=event, **options)

    fire("Stop", session_id="monday", last_assistant_message="Moved the cart to Redis.")
    assert "Moved the cart to Redis." in fire("SessionStart", session_id="tuesday", source="startup")
    events = ["SessionStart", "UserPromptSubmit", "PostToolUse", "SubagentStart", "Stop", "PostCompact", "SessionEnd"]
    assert list(read(home / SETTINGS)["hooks"]) == events


def test_install_says_that_it_turns_capture_on_and_how_to_turn_it_off(command, home):
    assert "Capture is on" not in command("install", "claude-code", "--no-capture").stdout
    without = (home / SETTINGS).read_text()
    assert "--capture" not in without

    assert "memoryd install claude-code --no-capture" in command("install", "claude-code").stdout
    assert commands(home / SETTINGS, "Stop")[0].endswith(" hook --capture")

    command("install", "claude-code", "--no-capture")
    assert (home / SETTINGS).read_text() == without


def test_a_moved_installation_is_followed_and_a_person_s_additions_stay(command, home, monkeypatch):
    python = sys.executable
    monkeypatch.setattr(sys, "executable", "/kim's old/python")
    put(home / CLAUDE, json.dumps({"mcpServers": {"memoryd": {"args": ["mcp", "-u", "kim"], "env": {"A": "b"}}}}))
    command("install", "claude-code")
    put(home / SETTINGS, (home / SETTINGS).read_text().replace("memoryd hook", "memoryd hook -u kim"))
    monkeypatch.setattr(sys, "executable", python)

    command("install", "claude-code")

    (line,) = commands(home / SETTINGS, "Stop")
    assert "old" not in line.replace(python, "")
    assert line.endswith(" -P -m memoryd hook --capture -u kim")
    arguments = ["-P", "-m", "memoryd", "mcp", "-u", "kim"]
    assert read(home / CLAUDE)["mcpServers"] == {
        "memoryd": {"type": "stdio", "command": python, "args": arguments, "env": {"A": "b"}, "alwaysLoad": True}
    }


def test_entries_written_by_hand_are_not_doubled_and_only_ours_are_removed(command, home):
    lines = ["MEMORY_USER=kim memoryd hook", "lint && memoryd hook", "not-memoryd hook"]
    put(home / SETTINGS, json.dumps({"hooks": {"Stop": [{"hooks": [{"command": line} for line in lines]}]}}))
    over_http = put(home / CLAUDE, '{"mcpServers": {"memoryd": {"url": "http://127.0.0.1:8750/mcp"}}}').read_bytes()

    assert f"add --capture by hand: {lines[0]}" in command("install", "claude-code").stderr
    assert (commands(home / SETTINGS, "Stop"), (home / CLAUDE).read_bytes()) == (lines, over_http)

    command("install", "claude-code", "--remove")
    assert commands(home / SETTINGS, "Stop") == lines[1:]


@pytest.mark.parametrize(
    "toml",
    [
        "",
        'model = "o3"',
        'mcp_servers = { git = { command = "g" } }\n',
        "[mcp_servers.a]\n[tui]\n[mcp_servers.b]\n",
        '[mcp_servers.memoryd]\ncommand = "memoryd"\n[mcp_servers.memoryd.env]\nA = "b"\n',
    ],
)
def test_codex_gets_its_entry_however_the_file_is_laid_out(command, home, toml):
    path = put(home / CODEX, toml)
    expected = tomllib.loads(toml)
    entry = expected.setdefault("mcp_servers", {}).setdefault("memoryd", {})
    entry.update(command=sys.executable, args=["-P", "-m", "memoryd", "mcp"], env_vars=ANY)

    assert command("install", "codex").returncode == 0
    assert read(path) == expected
    assert "MEMORY_STATE_DIR" in read(path)["mcp_servers"]["memoryd"]["env_vars"]
    assert command("install", "codex", "--remove").returncode == 0
    assert not path.exists() or "memoryd" not in path.read_text()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (CLAUDE, '{"mcpServers": {'),
        (CLAUDE, '{"mcpServers": []}'),
        (SETTINGS, '{"hooks": {"Stop": ["say done"]}}'),
        (SETTINGS, '{"hooks": {}, "hooks": {}}'),
        (CURSOR, "// mine\n{}"),
        (CURSOR, "[]"),
        (CURSOR, "{}".encode("utf-16")),
        (GEMINI, "{/* unclosed"),
        (PLUGIN, "export const Mine = () => ({});"),
        (CODEX, "model = "),
        (CODEX, 'mcp_servers.git.command = "g"\nmodel = "o3"\n'),  # a table here would swallow `model`
    ],
)
def test_a_file_that_cannot_be_understood_is_named_and_no_file_is_touched(command, home, name, content):
    before = put(home / name, content).read_bytes()
    run = command("install", AGENTS[name])
    assert (run.returncode, str(home / name) in run.stderr) == (2, True)
    assert [path.read_bytes() for path in home.rglob("*") if path.is_file()] == [before]


@posix
def test_a_link_and_permissions_survive_and_a_new_file_is_private(command, home):
    real = put(home / "dotfiles/claude.json", "{}")
    real.chmod(0o664)
    (home / CLAUDE).symlink_to(real)

    command("install", "claude-code")

    assert (home / CLAUDE).is_symlink()
    assert "memoryd" in read(real)["mcpServers"]
    assert [path.stat().st_mode & 0o777 for path in (real, home / SETTINGS)] == [0o664, 0o600]


def test_what_the_agent_wrote_meanwhile_is_not_overwritten(home):
    _, change = changes_for("cursor", remove=False)
    path = put(home / CURSOR, '{"new": 1}')
    with pytest.raises(ConflictError):
        change.apply()
    assert [one.read_text() for one in path.parent.iterdir()] == ['{"new": 1}']


def test_a_neighbour_s_token_is_not_shown(command, home):
    put(home / CURSOR, json.dumps({"token": f"ghp_{'a1B2' * 9}"}))
    shown = command("install", "cursor").stdout
    assert '"token"' in shown
    assert "a1B2" not in shown


def test_the_agents_own_variables_move_their_files_and_removing_nothing_creates_nothing(command, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "a"))
    monkeypatch.setenv("CODEX_HOME", str(home / "b"))
    command("install", "claude-code")
    command("install", "codex")
    assert "not installed" in command("install", "cursor", "--remove").stdout
    files = {path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()}
    assert files == {"a/settings.json", "a/.claude.json", "b/config.toml", "b/hooks.json"}


@pytest.mark.parametrize("is_open", [True, False])
def test_cursor_s_server_works_in_the_open_folder_if_there_is_one(command, home, tmp_path, monkeypatch, is_open):
    command("install", "cursor")
    for name, value in read(home / CURSOR)["mcpServers"]["memoryd"]["env"].items():
        monkeypatch.setenv(name, value.replace("${workspaceFolder}", str(tmp_path)) if is_open else value)
    monkeypatch.chdir(home)
    command("mcp", "--help")
    assert Path.cwd() == (tmp_path if is_open else home)


def test_json_lists_the_changes(command, home):
    [_, change] = json.loads(command("install", "cursor", "--json").stdout)["changes"]

    assert (change["path"], "memoryd" in change["diff"]) == (str(home / CURSOR), True)
    assert json.loads(command("install", "cursor", "--json").stdout)["changes"] == []
