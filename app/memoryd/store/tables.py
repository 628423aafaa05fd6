"""The schema. Times are microseconds since 1970, and `migrations/` must agree with it (a test checks)."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

metadata = MetaData()

# SQLite generates values only for a column declared exactly INTEGER, which holds 64 bits there.
_SERIAL: Any = BigInteger().with_variant(Integer(), "sqlite")
# By bytes, as in SQLite: quicker, and no upgrade of the system's locales can disorder an index.
_TEXT: Any = Text().with_variant(Text(collation="C"), "postgresql")
_NEVER_REUSE_IDS = {"sqlite_autoincrement": True}


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, sqlite_where=text(where), postgresql_where=text(where))


class _Table(SQLModel, registry=registry(metadata=metadata)):
    """On a registry of our own, so that an application's SQLModel tables never mix with ours."""


class MetaRow(_Table, table=True):
    __tablename__ = "meta"

    name: str = Field(primary_key=True, sa_type=_TEXT)
    value: str = Field(sa_type=_TEXT)


class ScopeRow(_Table, table=True):
    __tablename__ = "scopes"
    __table_args__ = (
        UniqueConstraint("owner", "project", name="scopes_by_name"),
        _partial("scopes_moved", "owner", "moved_to", where="moved_to IS NOT NULL"),
        _NEVER_REUSE_IDS,
    )

    id: int = Field(primary_key=True, sa_type=_SERIAL)
    owner: str = Field(sa_type=_TEXT)  # `user` is a reserved word in PostgreSQL
    project: str = Field(sa_type=_TEXT)
    moved_to: str | None = Field(sa_type=_TEXT)  # for a project's former name, which holds nothing: its present one


class _Filterable(_Table):
    """Copies of the fields that queries test. The record itself is the JSON in `body`."""

    scope_id: int = Field(sa_type=BigInteger)
    id: str = Field(sa_type=_TEXT)
    kind: str = Field(sa_type=_TEXT)
    key: str | None = Field(sa_type=_TEXT)
    session: str | None = Field(sa_type=_TEXT)
    author: str | None = Field(sa_type=_TEXT)
    phase: str | None = Field(sa_type=_TEXT)
    sha: str | None = Field(sa_type=_TEXT)
    pr_number: int | None = Field(sa_type=BigInteger)
    fingerprint: str | None = Field(sa_type=_TEXT)
    iteration: int | None = Field(sa_type=BigInteger)
    assignee: str | None = Field(sa_type=_TEXT)
    urgency: int = Field(sa_type=BigInteger)  # the priority as a number; lower is more urgent
    severity: str | None = Field(sa_type=_TEXT)
    status: str | None = Field(sa_type=_TEXT)
    category: str | None = Field(sa_type=_TEXT)
    pinned: bool = Field(sa_type=Boolean)
    labels: str = Field(sa_type=_TEXT)  # a digest for each tag and metadata entry
    created_at: int = Field(sa_type=BigInteger)
    current_from: int = Field(sa_type=BigInteger)
    touched_at: int = Field(sa_type=BigInteger)
    expires_at: int | None = Field(sa_type=BigInteger)


class RecordRow(_Filterable, table=True):
    __tablename__ = "records"
    __table_args__ = (
        Index("records_by_id", "id", unique=True),
        Index("records_by_order", "scope_id", "archived", "seq"),
        Index("records_by_time", "scope_id", "archived", "created_at", "seq"),
        Index("records_by_kind", "scope_id", "archived", "kind", "created_at", "seq"),
        _partial(
            "records_by_key",
            "scope_id",
            "kind",
            "key",
            where="key IS NOT NULL AND archived_at IS NULL",
            unique=True,
        ),
        _partial(
            "records_by_session",
            "scope_id",
            "archived",
            "session",
            "created_at",
            "seq",
            where="session IS NOT NULL",
        ),
        _partial("records_by_age", "kind", "touched_at", "seq", where="archived_at IS NULL"),
        _partial("records_by_expiry", "expires_at", where="expires_at IS NOT NULL AND archived_at IS NULL"),
        _partial(
            "records_by_scope_expiry", "scope_id", "expires_at", where="expires_at IS NOT NULL AND archived_at IS NULL"
        ),
        _partial("records_by_archiving", "archived_at", where="archived_at IS NOT NULL"),
        Index(
            "records_by_pin",
            "scope_id",
            "archived",
            "pinned",
            "created_at",
            "seq",
            sqlite_where=text("pinned = 1"),
            postgresql_where=text("pinned"),
        ),
    )

    # The order of writing. A counter gives it, so that many rows go in at once and no number is used twice.
    seq: int = Field(primary_key=True, sa_type=_SERIAL, sa_column_kwargs={"autoincrement": False})
    version: int = Field(sa_type=BigInteger)
    archived: bool = Field(sa_type=Boolean)
    archived_at: int | None = Field(sa_type=BigInteger)
    length: int = Field(sa_type=Integer)  # in search terms
    traits: int = Field(sa_type=Integer)  # flags that ranking uses
    imported: bool = Field(sa_type=Boolean)  # nobody has edited it since it came from a file
    body: str = Field(sa_type=_TEXT)  # last, so that a scan of the other columns never reads through it


class VersionRow(_Filterable, table=True):
    """A version that a later one replaced."""

    __tablename__ = "versions"
    __table_args__ = (Index("versions_by_scope", "scope_id", "created_at"),)

    seq: int = Field(primary_key=True, sa_type=BigInteger)
    version: int = Field(primary_key=True, sa_type=BigInteger)
    current_until: int = Field(sa_type=BigInteger)
    body: str = Field(sa_type=_TEXT)


class RelationRow(_Table, table=True):
    """The relations of current versions, so that they can be followed backwards."""

    __tablename__ = "relations"
    __table_args__ = (Index("relations_by_target", "target", "type"), Index("relations_by_scope", "scope_id", "type"))

    seq: int = Field(primary_key=True, sa_type=BigInteger)
    type: str = Field(primary_key=True, sa_type=_TEXT)
    target: str = Field(primary_key=True, sa_type=_TEXT)
    scope_id: int = Field(sa_type=BigInteger)
    since: int = Field(sa_type=BigInteger)


class ClaimRow(_Table, table=True):
    """The dedup window. The primary key is what lets exactly one of several writers win."""

    __tablename__ = "claims"
    __table_args__ = (
        Index("claims_by_record", "record_id"),
        Index("claims_by_expiry", "expires_at"),
        {"sqlite_with_rowid": False},
    )

    digest: bytes = Field(primary_key=True, sa_type=LargeBinary)
    record_id: str = Field(sa_type=_TEXT)
    expires_at: int = Field(sa_type=BigInteger)


class ReceiptRow(_Table, table=True):
    """The outcome of a write that carried an idempotency key. It holds no memory text."""

    __tablename__ = "receipts"
    __table_args__ = (Index("receipts_by_expiry", "expires_at"),)

    key: bytes = Field(primary_key=True, sa_type=LargeBinary)
    request: bytes = Field(sa_type=LargeBinary)
    outcome: str = Field(sa_type=_TEXT)
    expires_at: int = Field(sa_type=BigInteger)
    owner: bytes | None = Field(sa_type=LargeBinary)  # a digest of the user's name; None if the call did not say


class ChangeRow(_Table, table=True):
    __tablename__ = "changes"
    __table_args__ = (Index("changes_by_scope", "scope_id", "position"), _NEVER_REUSE_IDS)

    position: int = Field(primary_key=True, sa_type=_SERIAL)
    scope_id: int = Field(sa_type=BigInteger)
    seq: int = Field(sa_type=BigInteger)
    record_id: str = Field(sa_type=_TEXT)
    version: int = Field(sa_type=BigInteger)
    op: str = Field(sa_type=_TEXT)
    event: str | None = Field(sa_type=_TEXT)  # what the change means, where that is more than `op` says
    was_archived: bool = Field(sa_type=Boolean)
    at: int = Field(sa_type=BigInteger)


class NoticeRow(_Table, table=True):
    """What a caller sent with an event of its own. It is kept apart because the change log holds no text."""

    __tablename__ = "notices"
    __table_args__ = (Index("notices_by_scope", "scope_id"),)

    id: str = Field(primary_key=True, sa_type=_TEXT)
    scope_id: int = Field(sa_type=BigInteger)
    session: str | None = Field(sa_type=_TEXT)
    at: int = Field(sa_type=BigInteger)
    body: str = Field(sa_type=_TEXT)


class CounterRow(_Table, table=True):
    """A scope's numbers: the last given to a project file, and how far reindexing has come. Scope 0 numbers records."""

    __tablename__ = "counters"

    scope_id: int = Field(primary_key=True, sa_type=BigInteger)
    name: str = Field(primary_key=True, sa_type=_TEXT)
    value: int = Field(sa_type=BigInteger)


class VectorRow(_Table, table=True):
    """The embeddings of a record's passages, all from the model that `meta` names."""

    __tablename__ = "vectors"
    __table_args__ = (
        Index("vectors_by_record", "seq", unique=True),
        Index("vectors_by_scope", "scope_id", "serial"),
        _NEVER_REUSE_IDS,
    )

    serial: int = Field(primary_key=True, sa_type=_SERIAL)
    scope_id: int = Field(sa_type=BigInteger)
    seq: int = Field(sa_type=BigInteger)
    data: bytes = Field(sa_type=LargeBinary)  # little-endian 16-bit floats


class KeyRow(_Table, table=True):
    """An API key. The key itself is not kept."""

    __tablename__ = "api_keys"
    __table_args__ = (Index("api_keys_by_digest", "digest", unique=True),)

    id: str = Field(primary_key=True, sa_type=_TEXT)
    digest: bytes = Field(sa_type=LargeBinary)
    name: str | None = Field(sa_type=_TEXT)
    owner: str | None = Field(sa_type=_TEXT)  # None: every user. Empty: a user who was deleted
    project: str | None = Field(sa_type=_TEXT)  # None: every project
    read_only: bool = Field(sa_type=Boolean)
    created_at: int = Field(sa_type=BigInteger)
    revoked_at: int | None = Field(sa_type=BigInteger)
    shared: str | None = Field(sa_type=_TEXT)  # its read grants, as a JSON list of [user, project]


class FileRow(_Table, table=True):
    """What a JSONL file looked like when we last wrote it."""

    __tablename__ = "files"

    scope_id: int = Field(primary_key=True, sa_type=BigInteger)
    archived: bool = Field(primary_key=True, sa_type=Boolean)
    stamp: str = Field(sa_type=_TEXT)
    tidy_size: int = Field(sa_type=BigInteger)  # in bytes, when it last held no outdated line
    untidy: bool = Field(sa_type=Boolean)  # it holds lines that later ones outdate


class SyncedRow(_Table, table=True):
    """An id that is shared through a sync folder; see `synced.py`."""

    __tablename__ = "synced"
    __table_args__ = (Index("synced_by_record", "seq"), Index("synced_by_waiting", "scope_id", "waiting"))

    scope_id: int = Field(primary_key=True, sa_type=BigInteger)
    id: str = Field(primary_key=True, sa_type=_TEXT)
    seq: int | None = Field(sa_type=BigInteger)  # None: the record is deleted
    conflicted: bool = Field(sa_type=Boolean)
    unreported: bool = Field(sa_type=Boolean)
    waiting: bool = Field(sa_type=Boolean)  # either of those
    state: str | None = Field(sa_type=_TEXT)


class SyncFolderRow(_Table, table=True):
    """A folder that the user has synced a project with. No other is read."""

    __tablename__ = "sync_folders"

    scope_id: int = Field(primary_key=True, sa_type=BigInteger)
    writer: str = Field(primary_key=True, sa_type=_TEXT)
    path: str = Field(primary_key=True, sa_type=_TEXT)
    name: str = Field(sa_type=_TEXT)
    include: str = Field(sa_type=_TEXT)
    fingerprint: str = Field(sa_type=_TEXT)


META = metadata.tables["meta"]
SCOPES = metadata.tables["scopes"]
RECORDS = metadata.tables["records"]
VERSIONS = metadata.tables["versions"]
RELATIONS = metadata.tables["relations"]
CLAIMS = metadata.tables["claims"]
RECEIPTS = metadata.tables["receipts"]
CHANGES = metadata.tables["changes"]
NOTICES = metadata.tables["notices"]
COUNTERS = metadata.tables["counters"]
VECTORS = metadata.tables["vectors"]
KEYS = metadata.tables["api_keys"]
FILES = metadata.tables["files"]
SYNCED = metadata.tables["synced"]
SYNC_FOLDERS = metadata.tables["sync_folders"]
