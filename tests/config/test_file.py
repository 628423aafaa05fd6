"""How the `memory:` block is read."""

import pytest

from memoryd import ConfigError
from memoryd.config import load_settings

SAMPLE = "# Settings\nmemory:\n  project: café\n  retention_days: 30\n"


def refusal():
    with pytest.raises(ConfigError) as caught:
        load_settings()
    return caught.value.detail


def test_other_blocks_are_ignored_whatever_they_hold(write_config, caplog):
    write_config("""
        build: {command: !Ref other, twice: 1, twice: 2, memory: {enabled: false}, home: "${HOME}"}
        unsafe: !!python/name:no.such.module
        memory:
          max_matches: 5
    """)
    assert (load_settings().max_matches, load_settings().enabled, caplog.messages) == (5, True, [])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("retention_day: 5", "retention_day: is not a setting; did you mean retention_days?"),
        ("retention_day:", "retention_day: is not a setting; did you mean retention_days?"),
        ("retention-days: 5", "retention-days: is not a setting; did you mean retention_days?"),
        ("Retention_Days: 5", "Retention_Days: is not a setting; did you mean retention_days?"),
        ("_env_file: .env", "_env_file: is not a setting"),
        ("self: 1", "self: is not a setting"),
        ("lifetimes: {note: {day: 5}}", "lifetimes.note.day: is not a setting; did you mean days?"),
        ("lifetimes: {note: {day: }}", "lifetimes.note.day: is not a setting; did you mean days?"),
        ("retention_days: 30 days", "retention_days: should be a valid number"),
        ("retention_days: -1", "retention_days: should be greater than or equal to 0"),
        ("retention_days: true", "retention_days: should be a valid number"),
        ("max_matches: 2.5", "max_matches: should be a valid integer"),
        ("enabled: perhaps", "enabled: should be a valid boolean"),
        ("user: [kim]", "user: should be a valid string"),
        ('state_dir: "a\\0b"', "state_dir: holds a control character"),
        ('state_dir: "C:\\new\\things"', "state_dir: holds a control character"),
        ("state_dir: $HOME/memory", "state_dir: starts with a variable"),
        ("state_dir: '%APPDATA%/memory'", "state_dir: starts with a variable"),
        ("api_key: ${KEY}", "variables are not expanded"),
        ("api_key: !secret key", "the tag !secret is not supported"),
        ("compact_threshold: 2", "compact_threshold is set twice"),
        ("\tuser: kim", "not valid YAML: found character '\\t' that cannot start any token; indent with spaces"),
    ],
)
def test_a_mistake_stops_memoryd_with_its_key_and_line(write_config, line, message):
    path = write_config(f"other: 1\nmemory:\n  compact_threshold: 1\n  {line}\n".encode())
    assert refusal().startswith(f"{path}:4: {message}")


def test_all_mistakes_are_reported_together_each_at_its_own_line(write_config):
    path = write_config("""
        memory:
          max_matches: 0
          allowed_hosts:
            - memoryd
            - not a host
    """)
    places = [line.split(": ")[:2] for line in refusal().split("\n")]
    assert places == [[f"{path}:2", "max_matches"], [f"{path}:5", "allowed_hosts[1]"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"memory: true", "must hold indented"),
        (b"memory:\n  user:kim", "must hold indented"),
        (b"- memory", "expected a `memory:` block"),
        (b"capture: false", "indent `capture:` under a line `memory:`"),
        (b"memory:\n  user: kim\ncapture_except: [payroll]", "indent `capture_except:`"),
        (b"Memory: {user: kim}", "lower case"),
        (b"memory: {user: a}\nmemory: {user: b}", "a second `memory:` block"),
        (b"memory: {user: a}\n---\nmemory: {user: b}", "a second `memory:` block"),
        (b"memory: {project: caf\xe9}", "save it as UTF-8"),
        (b"memory: &loop {lifetimes: *loop}", "nested too deeply"),
        (b"memory: &loop {<<: {<<: *loop}}", "nested too deeply"),
        (b"other: " + b"[" * 1000, "nested too deeply"),
        ("memory:\n\u00a0\u00a0enabled: false".encode(), "no-break space"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_file_that_cannot_be_understood_is_refused_by_name(write_config, content, message):
    path = write_config(content)
    assert refusal().startswith(str(path))
    assert message in refusal()


@pytest.mark.parametrize("content", ["", "# nothing yet", "memory:", "memory:\nenabled: false", "memroy: {a: 1}"])
def test_a_file_with_none_of_our_settings_warns(write_config, caplog, content):
    path = write_config(content)
    assert load_settings().enabled
    assert caplog.messages == [f"{path} has no settings under `memory:`, so none of it applies."]


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        SAMPLE.replace("\n", "\r\n").encode(),
        f"---\n{SAMPLE}...\n".encode(),
        f"other: 1\n---\n{SAMPLE}---\n".encode(),
        SAMPLE.replace("30", '"30"  # a month').encode(),
        '{"memory": {"project": "café", "retention_days": 30}}'.encode(),
        "a: &a {project: café}\nb: &b {project: x, retention_days: 30}\nmemory: {<<: [*a, *b]}".encode(),
    ],
    ids=["bom", "utf-16", "crlf", "markers", "documents", "quoted", "json", "merged"],
)
def test_however_the_file_was_saved_it_reads_the_same(write_config, content):
    write_config(content)
    assert (load_settings().project, load_settings().retention_days) == ("café", 30)


def test_values_are_read_as_their_setting_needs_and_not_as_yaml_guesses(write_config):
    write_config("memory: {project: no, user: 1.10, api_key: 0123, retention_days: 010, enabled: off}")
    settings = load_settings()
    assert (settings.project, settings.user, settings.api_key.get_secret_value()) == ("no", "1.10", "0123")
    assert (settings.retention_days, settings.enabled) == (10, False)


def test_a_setting_with_no_value_keeps_its_default(write_config):
    write_config("memory: {enabled: , retention_days: null, state_dir: ~, lifetimes: {note: {days: }, fact: }}")
    settings = load_settings()
    assert (settings.enabled, settings.retention_days, settings.state_dir.name) == (True, 90, "memoryd")
    assert {kind: one.days for kind, one in settings.lifetimes.items()} == {"note": None}
