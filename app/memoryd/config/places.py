"""Where the config file and the state folder are when no setting says."""

import logging
import os
from pathlib import Path

import platformdirs

log = logging.getLogger(__name__)

ENV_PREFIX = "MEMORY_"
CONFIG_VARIABLE = "MEMORY_CONFIG"


def config_file() -> Path | None:
    """The file in force. Never one from the working directory: a cloned repository could redirect memory."""
    if named := os.environ.get(CONFIG_VARIABLE):
        return Path(os.path.expanduser(named))  # noqa: PTH111 - pathlib raises on a ~ that names nobody
    default = platformdirs.user_config_path("memoryd", appauthor=False) / "memory.yml"
    if default.exists():
        return default
    if (misnamed := default.with_suffix(".yaml")).exists():
        log.warning("%s is ignored; rename it to %s.", misnamed, default.name)
    return None


def default_state_dir() -> Path:
    return platformdirs.user_data_path("memoryd", appauthor=False)
