import platformdirs
import pytest

from memoryd.config.places import config_file, default_state_dir


@pytest.mark.parametrize("moved", ["{tmp}/moved", "relative", ""])
def test_the_default_folders_are_those_of_the_platform(monkeypatch, tmp_path, moved):
    for name in ("XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, moved and f"{moved.format(tmp=tmp_path)}/{name}")
    config = platformdirs.user_config_path("memoryd", appauthor=False) / "memory.yml"
    config.parent.mkdir(parents=True)
    config.touch()

    assert config_file() == config
    assert default_state_dir() == platformdirs.user_data_path("memoryd", appauthor=False)
