"""The few settings that lead a hook to its server, read without pydantic.

Only plainly written values are read here. Anything in doubt goes to `load_settings`, which validates it.
"""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from memoryd.config.places import ENV_PREFIX, config_file, default_state_dir
from memoryd.system.key_file import read_key


class QuickSettings(NamedTuple):
    state_dir: Path
    enabled: bool = True
    url: str | None = None
    api_key: str | None = None
    user: str | None = None
    project: str | None = None
    database_url: str | None = None
    background_server: bool = True
    capture: bool = True
    capture_except: Sequence[str] = []
    api_key_file: Path | None = None


_PLAIN_PATH = r"(~[/\\]|[^~$%\s]).*"
_PLAIN = {
    "state_dir": _PLAIN_PATH,
    "enabled": r"true|false",
    "url": r"https?://[^\s?#]*[^\s?#/]",
    "api_key": r"[!-~]+",
    "api_key_file": _PLAIN_PATH,
    "user": r"\S.{0,199}",
    "project": r"\S.{0,199}",
    "database_url": r"\S+",
    "background_server": r"true|false",
    "capture": r"true|false",
    "capture_except": r"[^\s,\[][^,]{0,198}(?<! )(?:, ?[^\s,][^,]{0,198}(?<! ))*",
}


def quick_settings() -> QuickSettings:
    path = config_file()
    in_file = _values_in(path) if path else {}
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    from_variables = {name: variables[key] for name in _PLAIN if (key := ENV_PREFIX + name.upper()) in variables}
    values: dict[str, Any] = {name: in_file[name] for name in _PLAIN if in_file.get(name) is not None} | from_variables
    excepted = values.get("capture_except")
    if excepted == []:
        del values["capture_except"]
    elif isinstance(excepted, list) and all(isinstance(name, str) and "," not in name for name in excepted):
        values["capture_except"] = ",".join(excepted)
    if not all(is_plain(*item) for item in values.items()) or any(map(_is_near_miss, in_file.keys() - _PLAIN)):
        return _read_in_full()
    if values.keys() >= {"api_key", "api_key_file"}:
        return _read_in_full()
    values["state_dir"] = values.get("state_dir") or default_state_dir()
    for name in values.keys() & {"state_dir", "api_key_file"}:
        base = path.parent if path and name not in from_variables else Path()
        values[name] = (base / Path(values[name]).expanduser()).absolute()
    if "api_key_file" in values:
        values["api_key"] = read_key(values["api_key_file"])
    values |= {name: value == "true" for name, value in values.items() if _PLAIN[name] == _PLAIN["enabled"]}
    values["capture_except"] = [name.strip() for name in values.get("capture_except", "").split(",") if name]
    return QuickSettings(**values)


def _values_in(path: Path) -> dict[str, Any]:
    from memoryd.config.yaml_block import read_block  # most people have no file, and need not wait for PyYAML

    block = read_block(path)
    return block.values if block else {}


def is_plain(name: str, value: object) -> bool:
    return isinstance(value, str) and value.isprintable() and re.fullmatch(_PLAIN[name], value) is not None


def _is_near_miss(key: str) -> bool:
    """`enabeld: false` must not leave a hook capturing."""
    from difflib import get_close_matches

    return bool(get_close_matches(key.lower(), _PLAIN, cutoff=0.75))


def _read_in_full() -> QuickSettings:
    from pydantic import SecretStr

    from memoryd.config.loading import load_settings

    settings = load_settings()
    values = (getattr(settings, name) for name in QuickSettings._fields)
    return QuickSettings._make(one.get_secret_value() if isinstance(one, SecretStr) else one for one in values)
