"""Listing users, and deleting one."""

from pydantic import Field

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.values import MAX_ITEMS, Name, OptionalText


class UserName(Request):
    user: Name


class UsersRequest(Request):
    project: Name | None = None
    """Only those with records in this project, and only those records."""
    limit: int = Field(default=50, ge=1, le=MAX_ITEMS)
    cursor: OptionalText = None
    """The `next_cursor` of the page before."""


class User(Reply):
    user: str
    projects: int
    records: int
    """Live records."""
    archived: int


class UserPage(Reply):
    users: list[User]
    next_cursor: str | None


class DeleteUser(Request):
    dry_run: bool = False
    """Only count."""


class DeletedUser(Reply):
    """It does not repeat the name, because it may be kept as a receipt."""

    records: int
    """Live and archived."""
    keys: int
    grants: int
    """The user's scopes that other keys could read."""
    not_erased: list[str]
    """Files and folders in the state folder that may still hold the user's data, each with the reason."""
