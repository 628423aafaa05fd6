"""Bring a database up to this release's schema, inside the caller's transaction."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, inspect

from memoryd.errors import StorageError
from memoryd.store import meta
from memoryd.store.sqlite import rewrite
from memoryd.store.sqlite.engine import driver_of
from memoryd.store.tables import META, SCOPES
from memoryd.store.transaction import Writing
from memoryd.system.version import VERSION

_PACKAGE = Path(__file__).parents[1]
# Such as PostGIS's spatial_ref_sys, which some hosts put in every new database.
_TABLES_OF_EXTENSIONS = (
    "SELECT relname FROM pg_class JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = pg_class.oid "
    "WHERE deptype = 'e' AND pg_table_is_visible(pg_class.oid)"
)


def alembic_config(connection: Connection) -> Config:
    shipped = _PACKAGE / "_migrations"
    folder = shipped if shipped.is_dir() else _PACKAGE.parents[1] / "migrations"
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(tx: Writing, *, name: str) -> None:
    config = alembic_config(tx.connection)
    scripts = ScriptDirectory.from_config(config)
    if not _is_empty_or_ours(tx.connection):
        raise StorageError(f"{name} belongs to another program; give memoryd a database of its own.")
    current = MigrationContext.configure(tx.connection).get_current_revision()
    if current == scripts.get_current_head():
        return
    if current is not None and current not in {script.revision for script in scripts.walk_revisions()}:
        raise StorageError(
            f"{name} has schema {current}, from a newer release (last migrated by memoryd "
            f"{meta.get(tx, 'migrated_by')}). This is memoryd {VERSION}, which knows schemas up to "
            f"{scripts.get_current_head()}. Upgrade memoryd; the database was left as it is.",
            code="database_too_new",
        )
    if current is not None and tx.dialect == "sqlite":
        rewrite.restore_schema(driver_of(tx.connection))
    command.upgrade(config, "head")
    meta.put(tx, "migrated_by", VERSION)


def _is_empty_or_ours(connection: Connection) -> bool:
    """The revision cannot tell: other programs use Alembic too, and number their revisions as we do."""
    tables = set(inspect(connection).get_table_names())
    if connection.dialect.name == "postgresql":
        tables -= set(connection.exec_driver_sql(_TABLES_OF_EXTENSIONS).scalars())
    if not tables >= {"alembic_version", META.name, SCOPES.name}:
        return not tables
    with connection.exec_driver_sql(f"SELECT * FROM {META.name} LIMIT 0") as nothing:
        return set(nothing.keys()) >= set(META.columns.keys())
