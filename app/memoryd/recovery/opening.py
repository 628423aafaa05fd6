"""Find and open a store, with none of the upkeep that `Memory` would start."""

from contextlib import closing
from pathlib import Path

from memoryd.clock import system_clock, uuid7
from memoryd.config import Settings
from memoryd.errors import ConfigError, NotFoundError
from memoryd.files.mirror import Mirror
from memoryd.search import tokens
from memoryd.store.backup import database_file
from memoryd.store.database import Store
from memoryd.store.transaction import Sources


def database_of(settings: Settings) -> Path | None:
    """None on PostgreSQL."""
    if settings.url:
        raise ConfigError(
            "This command works on the state folder, and `url` points to a server. Run it where that server runs, "
            "with MEMORY_URL unset."
        )
    return database_file(_url(settings), settings.state_dir)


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
    sources = Sources(system_clock, uuid7, tokens.analyze, tokens.VERSION)
    return closing(Store(url=url, state_dir=state_dir, sources=sources))


def _url(settings: Settings) -> str | None:
    return settings.database_url.get_secret_value() if settings.database_url else None
