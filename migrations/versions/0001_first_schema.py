"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("name", TEXT, nullable=True),
        sa.Column("owner", TEXT, nullable=True),
        sa.Column("project", TEXT, nullable=True),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("api_keys_by_digest", "api_keys", ["digest"], unique=True)
    op.create_table(
        "changes",
        sa.Column("position", SERIAL, nullable=False),
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("record_id", TEXT, nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("op", TEXT, nullable=False),
        sa.Column("event", TEXT, nullable=True),
        sa.Column("was_archived", sa.Boolean(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("position"),
        sqlite_autoincrement=True,
    )
    op.create_index("changes_by_scope", "changes", ["scope_id", "position"])
    op.create_table(
        "claims",
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("record_id", TEXT, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
        sqlite_with_rowid=False,
    )
    op.create_index("claims_by_expiry", "claims", ["expires_at"])
    op.create_index("claims_by_record", "claims", ["record_id"])
    op.create_table(
        "counters",
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("scope_id", "name"),
    )
    op.create_table(
        "files",
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("stamp", TEXT, nullable=False),
        sa.Column("tidy_size", sa.BigInteger(), nullable=False),
        sa.Column("untidy", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("scope_id", "archived"),
    )
    op.create_table(
        "meta",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "notices",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("session", TEXT, nullable=True),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("notices_by_scope", "notices", ["scope_id"])
    op.create_table(
        "receipts",
        sa.Column("key", sa.LargeBinary(), nullable=False),
        sa.Column("request", sa.LargeBinary(), nullable=False),
        sa.Column("outcome", TEXT, nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("receipts_by_expiry", "receipts", ["expires_at"])
    op.create_table(
        "records",
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=True),
        sa.Column("session", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=True),
        sa.Column("phase", TEXT, nullable=True),
        sa.Column("sha", TEXT, nullable=True),
        sa.Column("pr_number", sa.BigInteger(), nullable=True),
        sa.Column("fingerprint", TEXT, nullable=True),
        sa.Column("iteration", sa.BigInteger(), nullable=True),
        sa.Column("assignee", TEXT, nullable=True),
        sa.Column("urgency", sa.BigInteger(), nullable=False),
        sa.Column("severity", TEXT, nullable=True),
        sa.Column("status", TEXT, nullable=True),
        sa.Column("category", TEXT, nullable=True),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("labels", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("current_from", sa.BigInteger(), nullable=False),
        sa.Column("touched_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("seq", SERIAL, nullable=False, autoincrement=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("archived_at", sa.BigInteger(), nullable=True),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("traits", sa.Integer(), nullable=False),
        sa.Column("imported", sa.Boolean(), nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    op.create_index(
        "records_by_age",
        "records",
        ["kind", "touched_at", "seq"],
        sqlite_where=sa.text("archived_at IS NULL"),
        postgresql_where=sa.text("archived_at IS NULL"),
    )
    op.create_index(
        "records_by_archiving",
        "records",
        ["archived_at"],
        sqlite_where=sa.text("archived_at IS NOT NULL"),
        postgresql_where=sa.text("archived_at IS NOT NULL"),
    )
    op.create_index(
        "records_by_expiry",
        "records",
        ["expires_at"],
        sqlite_where=sa.text("expires_at IS NOT NULL AND archived_at IS NULL"),
        postgresql_where=sa.text("expires_at IS NOT NULL AND archived_at IS NULL"),
    )
    op.create_index(
        "records_by_scope_expiry",
        "records",
        ["scope_id", "expires_at"],
        sqlite_where=sa.text("expires_at IS NOT NULL AND archived_at IS NULL"),
        postgresql_where=sa.text("expires_at IS NOT NULL AND archived_at IS NULL"),
    )
    op.create_index("records_by_id", "records", ["id"], unique=True)
    op.create_index(
        "records_by_key",
        "records",
        ["scope_id", "kind", "key"],
        unique=True,
        sqlite_where=sa.text("key IS NOT NULL AND archived_at IS NULL"),
        postgresql_where=sa.text("key IS NOT NULL AND archived_at IS NULL"),
    )
    op.create_index("records_by_kind", "records", ["scope_id", "archived", "kind", "created_at", "seq"])
    op.create_index("records_by_order", "records", ["scope_id", "archived", "seq"])
    op.create_index(
        "records_by_pin",
        "records",
        ["scope_id", "archived", "pinned", "created_at", "seq"],
        sqlite_where=sa.text("pinned = 1"),
        postgresql_where=sa.text("pinned"),
    )
    op.create_index(
        "records_by_session",
        "records",
        ["scope_id", "archived", "session", "created_at", "seq"],
        sqlite_where=sa.text("session IS NOT NULL"),
        postgresql_where=sa.text("session IS NOT NULL"),
    )
    op.create_index("records_by_time", "records", ["scope_id", "archived", "created_at", "seq"])
    op.create_table(
        "relations",
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("type", TEXT, nullable=False),
        sa.Column("target", TEXT, nullable=False),
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("seq", "type", "target"),
    )
    op.create_index("relations_by_scope", "relations", ["scope_id", "type"])
    op.create_index("relations_by_target", "relations", ["target", "type"])
    op.create_table(
        "scopes",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("owner", TEXT, nullable=False),
        sa.Column("project", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("owner", "project", name="scopes_by_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "vectors",
        sa.Column("serial", SERIAL, nullable=False),
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("serial"),
        sqlite_autoincrement=True,
    )
    op.create_index("vectors_by_record", "vectors", ["seq"], unique=True)
    op.create_index("vectors_by_scope", "vectors", ["scope_id", "serial"])
    op.create_table(
        "versions",
        sa.Column("scope_id", sa.BigInteger(), nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=True),
        sa.Column("session", TEXT, nullable=True),
        sa.Column("author", TEXT, nullable=True),
        sa.Column("phase", TEXT, nullable=True),
        sa.Column("sha", TEXT, nullable=True),
        sa.Column("pr_number", sa.BigInteger(), nullable=True),
        sa.Column("fingerprint", TEXT, nullable=True),
        sa.Column("iteration", sa.BigInteger(), nullable=True),
        sa.Column("assignee", TEXT, nullable=True),
        sa.Column("urgency", sa.BigInteger(), nullable=False),
        sa.Column("severity", TEXT, nullable=True),
        sa.Column("status", TEXT, nullable=True),
        sa.Column("category", TEXT, nullable=True),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("labels", TEXT, nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("current_from", sa.BigInteger(), nullable=False),
        sa.Column("touched_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("current_until", sa.BigInteger(), nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("seq", "version"),
    )
    op.create_index("versions_by_scope", "versions", ["scope_id", "created_at"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute('CREATE TABLE postings (seq bigint PRIMARY KEY, tokens text[] COLLATE "C" NOT NULL)')
        # With fastupdate, every token of every lookup would read the whole store's list of pending entries.
        op.execute("CREATE INDEX postings_by_token ON postings USING gin (tokens) WITH (fastupdate = off)")
    else:
        # Tokens are made in Python and joined by spaces; `tokenchars` keeps FTS5 from splitting them further.
        op.execute(
            "CREATE VIRTUAL TABLE postings USING fts5(tokens, detail = none, columnsize = 0, "
            "tokenize = \"ascii tokenchars '!#$%&*+,-./:;<=>?@^_|~'\")"
        )
