"""The verbs about users, and their keywords."""

from typing import TypedDict, Unpack

from memoryd.schemas.users import DeletedUser, DeleteUser, UserPage, UsersRequest
from memoryd.verbs.base import Group, Mode, Reach, verb


class UsersFields(TypedDict, total=False):
    project: str | None
    limit: int
    cursor: str | None


class UserVerbs(Group[Mode]):
    _prefix, _tag = "users.", "users"

    @verb("GET /v1/users", UsersRequest, Reach.USERS, operation="list_users")
    def list(self, request: UsersRequest | None = None, /, **fields: Unpack[UsersFields]) -> UserPage:
        """The users who have records, by name, a page at a time."""

    @verb("DELETE /v1/users/{user}", DeleteUser, Reach.USERS, receipt="delete user", operation="delete_user", slow=True)
    def delete(self, user: str, *, dry_run: bool = False, idempotency_key: str | None = None) -> DeletedUser:
        """Delete a user's records, events, keys and files. The next compaction erases the name. Harmless to repeat."""
