"""Another program's config file: read with care, changed in one place, and written back in its own style."""

import difflib
import json
import os
import re
import shutil
import tomllib
from collections.abc import Callable, MutableMapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memoryd.errors import ConfigError, ConflictError
from memoryd.system.disk import replacing
from memoryd.system.redaction import redact

Table = MutableMapping[str, Any]
Edit = Callable[[Table], None]
"""Changes a document in place, and raises ValueError if it does not have the expected shape."""

_BOM = "\ufeff"


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes
    after: bytes
    diff: str

    def apply(self) -> None:
        target = Path(os.path.realpath(self.path))  # a link into someone's dotfiles stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            file.write(self.after)
            if target.exists():
                shutil.copymode(target, file.name)
            if _content_of(target) != self.before:
                raise ConflictError(f"{self.path} was changed by another program meanwhile. Run this again.")


def plan(path: Path, edit: Edit) -> Change | None:
    """What `edit` would do to the file, or None if nothing."""
    content = _content_of(path)
    try:
        text = content.decode()
        rewrite = _rewrite_toml if path.suffix == ".toml" else _rewrite_json
        old, new = rewrite(text.removeprefix(_BOM).replace("\r\n", "\n"), edit)
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8, so nothing was changed. Save it as UTF-8.") from None
    except (ValueError, TOMLKitError, RecursionError) as error:
        raise ConfigError(f"{path} cannot be understood, so nothing was changed: {error}") from None
    if old == new:
        return None
    if path.exists() and not os.access(path, os.W_OK):
        raise ConfigError(f"{path} is read-only, so nothing was changed.")
    lines = difflib.unified_diff(old.splitlines(), new.splitlines(), str(path), str(path), n=1, lineterm="")
    styled = _BOM * text.startswith(_BOM) + (new.replace("\n", "\r\n") if "\r\n" in text else new)
    # JavaScript leaves halves of emoji in its JSON. This writes them back as the escapes that they were.
    return Change(path, content, styled.encode(errors="backslashreplace"), redact("\n".join(lines)))


def _content_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _rewrite_json(text: str, edit: Edit) -> tuple[str, str]:
    """Before and after, both as this module writes them, so that a diff shows the edit and not the layout."""
    document = json.loads(text, object_pairs_hook=_without_repeats) if text.strip() else {}
    if not isinstance(document, dict):
        raise ValueError("it must hold a JSON object")
    indent = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    ending = "\n" if text.endswith("\n") or not text else ""
    edited = deepcopy(document)
    edit(edited)
    old, new = (json.dumps(one, indent=indent, ensure_ascii=False, allow_nan=False) for one in (document, edited))
    return old + ending, new + ending


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{json.dumps(key)} is set twice, and rewriting the file would lose one")
        table[key] = value
    return table


def _rewrite_toml(text: str, edit: Edit) -> tuple[str, str]:
    expected = tomllib.loads(text)
    edit(expected)
    if expected == tomllib.loads(text):
        return text, text
    document = tomlkit.parse(text)
    edit(document)
    new = tomlkit.dumps(document)
    # tomlkit keeps comments and layout, but can misplace a table among dotted keys.
    if tomllib.loads(new) != expected:
        raise ValueError("its layout cannot be kept; write each server as a [mcp_servers.NAME] table")
    return text, new
