"""Copy the database while it is in use, and put a copy back without destroying what it replaces."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from glob import escape
from pathlib import Path

from memoryd.config import Settings
from memoryd.errors import ConfigError, ConflictError, InvalidInputError, NotFoundError, StorageError
from memoryd.recall.text import analyzer
from memoryd.schemas.reports import BackedUp, Restored
from memoryd.store import changes, meta
from memoryd.store.database import Store
from memoryd.store.sqlite import db_file
from memoryd.store.sqlite.db_file import database_file
from memoryd.store.sqlite.engine import damaged
from memoryd.store.transaction import StoreHooks, Writing
from memoryd.system.clock import system_clock, uuid7
from memoryd.system.disk import make_private_folder, sync_folder, unused_name
from memoryd.upkeep import revocations, state_folder
from memoryd.upkeep.mirror import Mirror
from memoryd.upkeep.partial_backups import partial_copy


def back_up(settings: Settings, target: Path) -> BackedUp:
    """Write a checked snapshot to a new file, or into a folder under a name that holds the time."""
    database = _sqlite_file(settings)
    require_database(database)
    folder = target if target.is_dir() else target.parent
    if not folder.is_dir():
        raise InvalidInputError.at(str(folder), "is not a folder")
    with partial_copy(database, folder) as partial:
        if target == folder:
            target = unused_name(folder / "memory.db", system_clock())
        if os.path.lexists(target):
            raise ConflictError(f"{target} exists, and a backup never overwrites. Name a new file, or a folder.")
        with db_file.in_use(database):
            # The original is what is checked: a copy of a damaged table can be sound, and lack records.
            if damage := db_file.damage_in(database):
                raise damaged(database, damage)
            db_file.copy(database, partial)
        if (records := db_file.records_in(partial)) is None:
            raise StorageError(f"{database} belongs to another program.")
        partial.rename(target)
        sync_folder(target.parent)
    return BackedUp(path=target.absolute(), records=records, bytes=target.stat().st_size)


def restore(settings: Settings, source: Path) -> Restored:
    """Make a backup the store. The database and the files that were there move to a set-aside folder."""
    database = _sqlite_file(settings)
    records = _records_in_backup(source)
    state_folder.claim(settings.state_dir)
    make_private_folder(database.parent)
    with db_file.unused(database):
        staging = staging_folder(database)
        shutil.rmtree(staging, ignore_errors=True)
        try:
            make_private_folder(staging)
            _prepare(source, staged := staging / database.name, last_change=db_file.last_change_in(database))
            revocations.note(settings.state_dir, db_file.revoked_keys_in(database))
            earlier = [settings.state_dir / "files", settings.state_dir / "projects", *db_file.parts_of(database)]
            set_aside = _swap([path for path in earlier if path.exists()], staged, database)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
    with open_store(settings) as store:
        revocations.enforce(store, revocations.read(settings.state_dir))
        if mirror := mirror_of(store, settings):
            mirror.follow()
    return Restored(records=records, set_aside=set_aside)


def staging_folder(database: Path) -> Path:
    return database.with_name(f".{database.name}.restoring")


def discard_staging(database: Path) -> None:
    """Remove what an interrupted restore left. None is under way while the store is open."""
    with suppress(FileNotFoundError):
        shutil.rmtree(staging_folder(database))


def set_aside_databases(settings: Settings) -> list[Path]:
    """Those that restores have replaced."""
    homes = {settings.state_dir.resolve() / "memory.db", own_database(settings)}
    return sorted(found for home in homes if home for found in home.parent.glob(f"set-aside-*/{escape(home.name)}"))


def own_database(settings: Settings) -> Path | None:
    """None on PostgreSQL."""
    return database_file(_url(settings), settings.state_dir)


def _sqlite_file(settings: Settings) -> Path:
    if (database := database_of(settings)) is None:
        raise ConfigError(
            "backup and restore are for SQLite. On PostgreSQL use pg_dump and pg_restore, or `memoryd export` and "
            "`memoryd import` for the records alone."
        )
    return database


def _records_in_backup(source: Path) -> int:
    advice = "Restore takes a file made by `memoryd backup`; for JSONL, use `memoryd import`. Nothing was changed."
    if not source.is_file():
        raise InvalidInputError.at(str(source), f"{'is not a file' if source.exists() else 'does not exist'}. {advice}")
    if damage := db_file.damage_in(source):
        raise InvalidInputError.at(str(source), f"is damaged or is not a backup ({damage}). {advice}")
    if (records := db_file.records_in(source)) is None:
        raise InvalidInputError.at(str(source), f"holds no memoryd store. {advice}")
    return records


def _prepare(source: Path, staged: Path, *, last_change: int) -> None:
    """Copy and migrate the backup, so that whatever can refuse it does so before anything is moved."""
    db_file.copy(source, staged)
    try:
        with open_file(staged) as store:
            store.write(lambda tx: _start_a_new_history(tx, last_change))
    except StorageError as error:
        raise StorageError(error.detail.replace(str(staged), str(source)), code=error.code) from error


def _start_a_new_history(tx: Writing, last_change: int) -> None:
    """So that neither the newer JSONL files nor a listener's event id can pass for the restored store's own."""
    meta.put(tx, "store_id", tx.new_id())
    # If the database was lost, nothing says how far its log came. It has not outrun the milliseconds since 1970.
    changes.skip_to(tx, max(last_change, changes.head(tx), tx.now // 1_000) + 1)


def _swap(earlier: Sequence[Path], staged: Path, database: Path) -> list[Path]:
    """Each path is set aside in its own folder, since a rename cannot leave its file system."""
    moment = system_clock()
    asides = {path.parent.resolve(): unused_name(path.parent / "set-aside", moment) for path in earlier}
    with ExitStack() as undo:
        for aside in asides.values():
            make_private_folder(aside)
            undo.callback(_remove_if_empty, aside)
        for path in earlier:
            undo.callback(path.rename(asides[path.parent.resolve()] / path.name).rename, path)
        staged.rename(database)
        undo.pop_all()
    for folder in {*asides.values(), *asides, database.parent}:
        sync_folder(folder)
    return list(asides.values())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def database_of(settings: Settings) -> Path | None:
    """None on PostgreSQL."""
    if settings.url:
        raise ConfigError(
            "This command works on the state folder, and `url` points to a server. Run it where that server runs, "
            "with MEMORY_URL unset."
        )
    return own_database(settings)


def require_database(path: Path) -> None:
    if not path.is_file() or not path.stat().st_size:
        raise NotFoundError(
            f"There is no database at {path}. Check state_dir. If it is lost, `memoryd restore` a backup, or run "
            "`memoryd import` on the `files` folder in the state folder."
        )


def open_store(settings: Settings) -> closing[Store]:
    return _open(_url(settings), settings.state_dir)


def open_file(path: Path) -> closing[Store]:
    return _open(f"sqlite:///{path}", path.parent)


def mirror_of(store: Store, settings: Settings) -> Mirror | None:
    wanted = store.is_local if settings.keep_files is None else settings.keep_files
    return Mirror(store, settings.state_dir / "files", on=True) if wanted else None


def _open(url: str | None, state_dir: Path) -> closing[Store]:
    hooks = StoreHooks(system_clock, uuid7, analyzer.analyze, analyzer.VERSION)
    return closing(Store(url=url, state_dir=state_dir, hooks=hooks))


def _url(settings: Settings) -> str | None:
    return settings.database_url.get_secret_value() if settings.database_url else None
