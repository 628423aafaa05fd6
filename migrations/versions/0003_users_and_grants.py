"""Keys gain read grants, and receipts say whose they are, so that they can be deleted with their user."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.add_column("api_keys", sa.Column("shared", TEXT, nullable=True))
    op.add_column("receipts", sa.Column("owner", sa.LargeBinary(), nullable=True))
