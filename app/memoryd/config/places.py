"""Where the config file and the state folder are when no setting says."""

import os
import sys
from pathlib import Path

ENV_PREFIX = "MEMORY_"
CONFIG_VARIABLE = "MEMORY_CONFIG"


def config_file() -> Path | None:
    """The file in force. Never one from the working directory: a cloned repository could redirect memory."""
    if named := os.environ.get(CONFIG_VARIABLE):
        return Path(os.path.expanduser(named))  # noqa: PTH111 - pathlib raises on a ~ that names nobody
    default = _own_folder("XDG_CONFIG_HOME", on_linux=".config") / "memory.yml"
    if default.exists():
        return default
    if (misnamed := default.with_suffix(".yaml")).exists():
        import logging

        logging.getLogger(__name__).warning("%s is ignored; rename it to %s.", misnamed, default.name)
    return None


def default_state_dir() -> Path:
    return _own_folder("XDG_DATA_HOME", on_linux=".local/share")


def _own_folder(variable: str, *, on_linux: str) -> Path:
    """What platformdirs would say. It is slow to import for a hook, so it is asked only in the unusual cases."""
    moved, home = Path(os.environ.get(variable, "")), Path(os.environ.get("HOME", ""))
    if sys.platform in ("linux", "darwin") and home.is_absolute():
        usual = home / (on_linux if sys.platform == "linux" else "Library/Application Support")
        return (moved if moved.is_absolute() else usual) / "memoryd"
    from platformdirs import PlatformDirs

    folders = PlatformDirs("memoryd", appauthor=False)
    return folders.user_config_path if variable == "XDG_CONFIG_HOME" else folders.user_data_path
