"""The review: what in a user's memory waits for a person to decide."""

from pydantic import Field

from memoryd.schemas.base import Reply
from memoryd.schemas.queries import View
from memoryd.schemas.records import Record
from memoryd.schemas.sync import Conflict


class ReviewRequest(View):
    limit: int = Field(default=10, ge=0, le=50)
    """The most items in each list. With 0, the reply only counts."""
    compare: int = Field(default=500, ge=0, le=20_000)
    """How many of the records written last are each compared with the rest of their project."""


class Pair(Reply):
    older: Record
    newer: Record
    disagree: bool
    """Whether they seem to contradict each other, rather than to say the same."""


class MissingFiles(Reply):
    record: Record
    paths: list[str]
    """Those that a hook did not find when it last gave the record to an agent."""


class ReviewCounts(Reply):
    conflicts: int
    preferences: int
    pairs: int
    missing_files: int
    stale: int


class Review(Reply):
    counts: ReviewCounts
    """The length of each list without `limit`."""
    conflicts: list[Conflict]
    """Left by a sync. Those of one record count as one item. Settle the record."""
    preferences: list[Record]
    """Picked up from prompts. Verify one to keep it, or archive it."""
    pairs: list[Pair]
    """Give one a relation to the other: `supersedes`, or any other type, such as `distinct_from`, to keep both."""
    missing_files: list[MissingFiles]
    """Take the paths off the record, or archive it."""
    stale: list[Record]
    """Verify one, or archive it."""
    not_compared: int
    """The records that `compare` did not reach. No pair of two of them is found."""
