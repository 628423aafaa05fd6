"""Keys gain read grants, receipts say whose they are, and projects can be renamed and synced with folders."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("shared", TEXT, nullable=True))
    op.add_column("receipts", sa.Column("owner", sa.LargeBinary(), nullable=True))
    op.add_column("scopes", sa.Column("moved_to", TEXT, nullable=True))
    moved = sa.text("moved_to IS NOT NULL")
    op.create_index("scopes_moved", "scopes", ["owner", "moved_to"], sqlite_where=moved, postgresql_where=moved)
    op.create_table(
        "synced",
        sa.Column("scope_id", sa.BigInteger(), primary_key=True),
        sa.Column("id", TEXT, primary_key=True),
        sa.Column("seq", sa.BigInteger(), nullable=True),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("conflicted", "unreported", "waiting")),
        sa.Column("state", TEXT, nullable=True),
    )
    op.create_index("synced_by_record", "synced", ["seq"])
    op.create_index("synced_by_waiting", "synced", ["scope_id", "waiting"])
    op.create_table(
        "sync_folders",
        sa.Column("scope_id", sa.BigInteger(), primary_key=True),
        *(sa.Column(name, TEXT, primary_key=True) for name in ("writer", "path")),
        *(sa.Column(name, TEXT, nullable=False) for name in ("name", "include", "fingerprint")),
    )
