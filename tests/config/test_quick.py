import pytest
from pydantic import SecretStr

from memoryd import ConfigError
from memoryd.config import load_settings
from memoryd.config.quick import quick_settings


@pytest.fixture
def configure(tmp_path, monkeypatch):
    def write(block, variables):
        monkeypatch.delenv("MEMORY_STATE_DIR")
        (tmp_path / "memory.yml").write_text(f"memory: {{{block}}}")
        for name, value in {"MEMORY_CONFIG": str(tmp_path / "memory.yml"), **variables}.items():
            monkeypatch.setenv(name, value)

    return write


@pytest.mark.parametrize(
    ("block", "variables"),
    [
        ("retention_days: 5, project_roots: [a], url: null", {}),
        ("state_dir: here, user: no, project: 010, api_key: k, url: 'http://h:1/base', enabled: false", {}),
        ("state_dir: ~/memory, user: kim", {"MEMORY_USER": "", "memory_project": "shop"}),
        ("state_dir: here, url: 'http://a'", {"MEMORY_STATE_DIR": "there", "MEMORY_URL": "http://b"}),
        ("enabled: Off, url: 'http://h/', api_key: k, database_url: 'sqlite:///a b.db'", {}),
        ("capture: false, capture_except: [shop, acme/blog]", {}),
        ("capture_except: ['a, b']", {}),
        ("capture_except: []", {"MEMORY_CAPTURE": "0"}),
        ("capture_except: [shop]", {"MEMORY_CAPTURE_EXCEPT": "attic, acme/blog"}),
        ("user: kim", {"MEMORY_CAPTURE_EXCEPT": '["attic"]'}),
        ("database_url: 'sqlite:///a.db'", {"MEMORY_DATABASE_URL": "postgresql://db/memory"}),
    ],
)
def test_a_hook_reads_the_same_values_as_everything_else(configure, block, variables):
    configure(block, variables)
    full = load_settings()
    secrets = {name: value.get_secret_value() for name, value in full if isinstance(value, SecretStr)}
    quick = quick_settings()._asdict()
    assert quick == {name: secrets.get(name, getattr(full, name)) for name in quick}


@pytest.mark.parametrize(
    "block", ["enabeld: false", "URL: 'http://h'", "url: h", "state_dir: $HOME/m", "user: [a]", "api_key: a b"]
)
def test_a_mistake_in_those_values_stops_a_hook_too(configure, block):
    configure(block, {})
    with pytest.raises(ConfigError, match=r"memory\.yml:1"):
        quick_settings()
