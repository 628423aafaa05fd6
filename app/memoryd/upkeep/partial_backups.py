"""The copy that a backup is still writing. One that a killed backup left holds text that erasure must reach."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from memoryd.config import Settings
from memoryd.store.sqlite import db_file
from memoryd.system.disk import PARTIAL_SUFFIX

_HIDDEN_BY_EARLIER_RELEASES = f".{'[0-9a-f]' * 12}{PARTIAL_SUFFIX}"


@contextmanager
def partial_copy(database: Path, folder: Path) -> Iterator[Path]:
    """A free name in `folder`, which is gone again afterwards. The backups of one database take turns."""
    partial = folder.absolute() / f"unfinished-backup-{os.urandom(6).hex()}{PARTIAL_SUFFIX}"
    with ExitStack() as afterwards:
        with suppress(OSError):  # a full or read-only disk is a reason for a backup, and must not prevent one
            afterwards.enter_context(_lock(database))
            afterwards.callback(_remove_noted, database)
            _remove_noted(database)
            _note(database).touch(mode=0o600)
            _note(database).write_bytes(os.fsencode(partial))
            for hidden in folder.glob(_HIDDEN_BY_EARLIER_RELEASES):
                _remove(hidden)
        afterwards.callback(_remove, partial)
        yield partial


def remove_abandoned(settings: Settings) -> None:
    url = settings.database_url.get_secret_value() if settings.database_url else None
    if (database := db_file.database_file(url, settings.state_dir)) and _note(database).exists():
        with suppress(OSError), _lock(database).acquire(timeout=0):  # a timeout means that the backup still runs
            _remove_noted(database)


def _remove_noted(database: Path) -> None:
    with suppress(OSError):
        noted = Path(os.fsdecode(_note(database).read_bytes()))
        if noted.suffix == PARTIAL_SUFFIX:
            _remove(noted)
        _note(database).unlink()


def _remove(partial: Path) -> None:
    for part in db_file.parts_of(partial):
        part.unlink(missing_ok=True)


def _note(database: Path) -> Path:
    """Holds the path of the copy, for as long as there may be one."""
    return database.with_name(f"{database.name}.backing-up")


def _lock(database: Path) -> FileLock:
    return FileLock(database.with_name(f"{database.name}.backup.lock"), mode=0o600)
