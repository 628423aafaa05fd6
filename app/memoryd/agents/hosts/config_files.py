"""Another program's config file: read with care, changed in one place, and written back in its own style."""

import difflib
import json
import os
import shutil
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from tomlkit.exceptions import TOMLKitError

from memoryd.agents.hosts import json_edit
from memoryd.agents.hosts.base import SettingsFile, Table
from memoryd.errors import ConfigError, ConflictError
from memoryd.system.disk import replacing
from memoryd.system.redaction import redact

Edit = Callable[[Table], None]

_BOM = "\ufeff"


@dataclass(frozen=True)
class Change:
    path: Path
    before: bytes
    after: bytes | None
    """None deletes the file."""
    diff: str

    def apply(self) -> None:
        if self.after is None:
            self._require_unchanged()
            self.path.unlink()
            return
        target = Path(os.path.realpath(self.path))  # a link into someone's dotfiles stays a link
        target.parent.mkdir(parents=True, exist_ok=True)
        with replacing(target) as file:
            file.write(self.after)
            if target.exists():
                shutil.copymode(target, file.name)
            self._require_unchanged()

    def _require_unchanged(self) -> None:
        if content_of(self.path) != self.before:
            raise ConflictError(f"{self.path} was changed by another program meanwhile. Run this again.")


def content_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


@contextmanager
def understanding(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise ConfigError(f"{path} is not UTF-8, so nothing was changed. Save it as UTF-8.") from None
    except (ValueError, TOMLKitError, RecursionError) as error:
        raise ConfigError(f"{path} cannot be understood, so nothing was changed: {error}") from None


def document_in(file: SettingsFile, content: bytes) -> Table:
    text = content.decode().removeprefix(_BOM)
    if file.path.suffix == ".toml":
        return tomllib.loads(text)
    document = json_edit.parse(text, allows_comments=file.allows_comments) if text.strip() else {}
    if not isinstance(document, dict):
        raise ValueError("it must hold a JSON object")
    return document


def plan(file: SettingsFile, edit: Edit, *, may_delete: bool = False) -> Change | None:
    """What `edit` would do to the file, or None if nothing. With `may_delete`, a file that is left blank goes."""
    content = content_of(file.path)
    with understanding(file.path):
        old = document_in(file, content)
        edit(new := deepcopy(old))
        if new == old:
            return None
        whole = content.decode()
        in_crlf = 0 < whole.count("\r\n") == whole.count("\n")
        text = whole.removeprefix(_BOM).replace("\r\n", "\n") if in_crlf else whole.removeprefix(_BOM)
        if file.path.suffix == ".toml":
            edit(document := tomlkit.parse(text))
            edited, shown = (dumped := tomlkit.dumps(document)), (text, dumped)
        else:
            edited = json_edit.rewritten(text if text.strip() else "{}\n", old, new)
            # One value on each line, so that the diff of a file with long lines shows the edit and little else.
            shown = (json.dumps(old, indent=2, ensure_ascii=False), json.dumps(new, indent=2, ensure_ascii=False))
        styled = _BOM * whole.startswith(_BOM) + (edited.replace("\n", "\r\n") if in_crlf else edited)
        # JavaScript leaves halves of emoji in its JSON. This writes them back as the escapes that they were.
        after = styled.encode(errors="backslashreplace")
        if document_in(file, after) != new:  # tomlkit can misplace a table among dotted keys
            raise ValueError("its layout cannot be kept; in TOML, write each server as a [mcp_servers.NAME] table")
    is_blank = "".join(edited.split()) in ("", json.dumps(dict(file.blank), separators=(",", ":")))
    return changed(file.path, content, None if may_delete and is_blank and not file.path.is_symlink() else after, shown)


def changed(path: Path, before: bytes, after: bytes | None, shown: tuple[str, str]) -> Change:
    if path.exists() and not os.access(path, os.W_OK):
        raise ConfigError(f"{path} is read-only, so nothing was changed.")
    old, new = (text.splitlines() for text in shown)
    lines = difflib.unified_diff(old, new, str(path), str(path), n=1, lineterm="")
    return Change(path, before, after, redact("\n".join(lines)))
