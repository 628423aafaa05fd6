"""Where settings come from, and which source wins."""

from pathlib import Path

import platformdirs
import pytest

from memoryd import ConfigError
from memoryd.config import config_file, load_settings


@pytest.fixture
def config_folder():
    folder = platformdirs.user_config_path("memoryd", appauthor=False)
    folder.mkdir(parents=True)
    return folder


def test_with_no_source_the_defaults_apply(monkeypatch):
    monkeypatch.delenv("MEMORY_STATE_DIR")
    settings = load_settings()
    assert settings.state_dir == platformdirs.user_data_path("memoryd", appauthor=False)
    assert (settings.enabled, settings.retention_days, settings.max_matches) == (True, 90, 3)
    assert (settings.dedup_window_seconds, settings.api_key, settings.url) == (86_400, None, None)


def test_each_source_overrides_the_one_before_for_exactly_its_keys(write_config, monkeypatch):
    write_config("memory: {retention_days: 10, max_matches: 10, compact_threshold: 10, enabled: false}")
    monkeypatch.setenv("MEMORY_MAX_MATCHES", "20")
    monkeypatch.setenv("MEMORY_COMPACT_THRESHOLD", "20")
    settings = load_settings(compact_threshold=30)
    assert (settings.stale_grace_days, settings.retention_days, settings.max_matches) == (7, 10, 20)
    assert (settings.compact_threshold, settings.enabled) == (30, False)


def test_a_variable_wins_even_when_it_restates_the_default(write_config, monkeypatch):
    write_config("memory: {enabled: false}")
    monkeypatch.setenv("MEMORY_ENABLED", "true")
    assert load_settings().enabled


def test_an_empty_variable_is_unset(write_config, monkeypatch):
    write_config("memory: {api_key: from-the-file}")
    monkeypatch.setenv("MEMORY_API_KEY", "")
    assert load_settings().api_key.get_secret_value() == "from-the-file"


def test_a_block_that_omits_enabled_is_enabled(write_config):
    write_config("memory: {max_matches: 5}")
    assert load_settings().enabled


def test_the_users_file_applies_unless_another_is_named(config_folder, write_config):
    (config_folder / "memory.yml").write_text("memory: {max_matches: 5, retention_days: 5}")
    assert load_settings().max_matches == 5
    write_config("memory: {max_matches: 6}")
    assert (load_settings().max_matches, load_settings().retention_days) == (6, 90)


def test_a_file_with_the_other_yaml_suffix_is_pointed_out(config_folder, caplog):
    (config_folder / "memory.yaml").write_text("memory: {max_matches: 5}")
    assert load_settings().max_matches == 3
    assert "rename it to memory.yml" in caplog.text


def test_nothing_is_read_from_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("memoryd").mkdir()
    for name in ("memory.yml", "memoryd/memory.yml"):
        Path(name).write_text("memory: {max_matches: 5}")
    Path(".env").write_text("MEMORY_MAX_MATCHES=5")
    for config_home in ("", "."):
        monkeypatch.setenv("XDG_CONFIG_HOME", config_home)
        assert (config_file(), load_settings().max_matches) == (None, 3)


def test_a_named_file_must_exist(tmp_path, monkeypatch):
    for named in (tmp_path / "absent.yml", tmp_path, "~no-such-user/absent.yml"):
        monkeypatch.setenv("MEMORY_CONFIG", str(named))
        with pytest.raises(ConfigError, match="Cannot read the config file"):
            load_settings()


def test_relative_folders_in_a_file_start_at_the_file(write_config):
    path = write_config("memory: {state_dir: state, project_roots: [a, {path: b, user: kim}, ~/c]}")
    settings = load_settings()
    assert settings.state_dir == path.parent / "state"
    assert [root.path for root in settings.project_roots] == [path.parent / "a", path.parent / "b", Path.home() / "c"]


def test_an_unknown_variable_only_warns(monkeypatch, caplog):
    monkeypatch.setenv("MEMORY_RETENTION_DAY", "5")
    monkeypatch.setenv("MEMORY_LIMIT", "512m")
    assert load_settings().retention_days == 90
    assert caplog.messages == [
        "MEMORY_LIMIT is not a setting and is ignored",
        "MEMORY_RETENTION_DAY is not a setting and is ignored; did you mean MEMORY_RETENTION_DAYS?",
    ]


@pytest.mark.parametrize("text", ["memoryd, A.example.org:8750,", '["memoryd", "a.example.org"]'])
def test_a_variable_holds_a_list_with_commas_or_as_json(monkeypatch, text):
    monkeypatch.setenv("MEMORY_ALLOWED_HOSTS", text)
    assert load_settings().allowed_hosts == ["memoryd", "a.example.org"]


def test_a_variable_holds_a_mapping_as_json(monkeypatch):
    monkeypatch.setenv("MEMORY_LIFETIMES", '{"Note": {"days": 5}}')
    assert {kind: one.days for kind, one in load_settings().lifetimes.items()} == {"Note": 5}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ENABLED", "perhaps"),
        ("RETENTION_DAYS", "nan"),
        ("MAX_MATCHES", "201"),
        ("LIFETIMES", "{"),
        ("LIFETIMES", "[" * 5000),
        ("ALLOWED_HOSTS", "https://example.org"),
        ("URL", "localhost:8750"),
        ("URL", "http://localhost:port"),
        ("URL", "http://localhost:99999"),
        ("URL", "http://[::1"),
        ("URL", "http://:8750"),
        ("STATE_DIR", " "),
        ("STATE_DIR", "$HOME/memory"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_variable_stops_memoryd_by_name(monkeypatch, name, value):
    monkeypatch.setenv(f"MEMORY_{name}", value)
    with pytest.raises(ConfigError, match=f"^MEMORY_{name}: {name.lower()}"):
        load_settings()


def test_a_key_appears_in_no_message():
    assert "s3cret" not in repr(load_settings(api_key="s3cret"))
    with pytest.raises(ConfigError, match="api_key") as caught:
        load_settings(api_key="s3cret with spaces")
    assert "s3cret" not in caught.value.detail
