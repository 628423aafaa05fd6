"""A folder in a setting. A misread one would quietly start an empty store, so doubtful ones are refused."""

import os
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

_VARIABLE = re.compile(r"\$[{A-Za-z_]|%\w+%")


def anchored(value: Any, base: Path) -> Any:
    """Start relative folders at `base`, so that every working directory finds the same ones."""
    if isinstance(value, list):
        return [anchored(item, base) for item in value]
    if isinstance(value, dict) and "path" in value:
        return value | {"path": anchored(value["path"], base)}
    if isinstance(value, str) and value.strip()[:1] not in ("", "~") and not _VARIABLE.match(value):
        return str(base / value)
    return value


def _as_meant(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise ValueError("must not be blank")
    if _VARIABLE.match(value):
        raise ValueError("starts with a variable, which is not expanded; write the full path, or ~ for the home folder")
    if any(char < " " for char in value):
        raise ValueError("holds a control character; in YAML, put a path with backslashes in single quotes")
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        raise ValueError("cannot be a file name in this locale; set PYTHONUTF8=1") from None
    return value


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with a ~ that names no home folder") from None


Folder = Annotated[Path, BeforeValidator(_as_meant), AfterValidator(_absolute)]
