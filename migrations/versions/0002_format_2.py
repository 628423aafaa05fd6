"""No table changes, but an earlier release must refuse the store from here on.

It would serve the rows of a large clear that is still under way, and drop the fields of format 2 from what it edits.
"""

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    pass
