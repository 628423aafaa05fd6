"""An API key kept in a file, as Docker, Kubernetes and systemd hand over secrets."""

import re
from pathlib import Path

from memoryd.errors import ConfigError

_LONGEST = 4096


def read_key(path: Path) -> str:
    """Raises unless there is a key: whoever names a file does not mean to do without one."""
    try:
        with path.expanduser().open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(_LONGEST + 1)
    except (OSError, RuntimeError) as error:  # the second for a ~ that names nobody
        raise ConfigError(f"Cannot read api_key_file {path}: {getattr(error, 'strerror', error)}") from None
    if not (key := text.strip()):
        raise ConfigError(f"api_key_file {path} is empty. Write the key in it.")
    if len(text) > _LONGEST or not re.fullmatch(r"[!-~]+", key):
        raise ConfigError(
            f"api_key_file {path} must hold only the key: up to {_LONGEST} ASCII characters with no spaces, "
            "on one line, saved as UTF-8."
        )
    return key
