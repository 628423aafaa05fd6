"""Set up the state folder, without harming a folder that is also someone's home or project."""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from memoryd.errors import ConfigError
from memoryd.project.layout import NOTES, RUNS
from memoryd.system.disk import make_private_folder
from memoryd.upkeep.mirror_folder import MARKER

_OURS = re.compile(
    r"files|projects|project-names|hooks|api_key|keys_required|sync_in_use|(background-)?server\.(json|lock|log)"
    r"|(files-)?set-aside-.*|memory\.yml"
    r"|.*\.(db|lock|partial|restoring|backing-up)|.*\.db-(wal|shm|journal)|lost\+found|\.DS_Store"
)


def claim(folder: Path) -> None:
    """Make the folder, or check that memoryd would replace nothing of another's in it."""
    make_private_folder(folder)
    with suppress(OSError):  # the store reports a folder that cannot be used
        if not (folder / "files" / MARKER).exists() and (taken := next(_in_the_way(folder), None)):
            raise ConfigError(
                f"memoryd did not write {taken}, and would move or replace it. "
                "Set state_dir to a folder of its own. Nothing was changed."
            )
        mode = stat.S_IMODE(folder.stat().st_mode)
        # Make the folder private only if nothing else is in it and it is not sticky. Our own files are always private.
        if mode & 0o077 and not mode & stat.S_ISVTX and all(_OURS.fullmatch(one.name) for one in folder.iterdir()):
            folder.chmod(mode & ~0o077)


def _in_the_way(folder: Path) -> Iterator[Path]:
    if (folder / "server.json").exists() and not (folder / "server.lock").exists():
        yield folder / "server.json"
    yield from (path for path in _files_in(folder / "files") if path.suffix != ".jsonl")
    for path in _files_in(projects := folder / "projects"):
        if not "/".join(path.relative_to(projects).parts[2:]).startswith((f"{RUNS}/", f"{NOTES}/")):
            yield path


def _files_in(folder: Path) -> Iterator[Path]:
    return (Path(parent, name) for parent, _, names in os.walk(folder) for name in names if not name.startswith("."))
