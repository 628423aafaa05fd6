"""API keys, and what the holder of one may do."""

from datetime import datetime
from typing import Self

from pydantic import Field, model_validator

from memoryd.schemas.base import Reply, Request
from memoryd.schemas.queries import SharedScopes
from memoryd.schemas.values import Name


class NewKey(Request):
    user: Name | None = None
    all_users: bool = False
    """For an application with many users, which must then name `user` on every call."""
    project: Name | None = None
    read_only: bool = False
    name: Name | None = None
    """What the key is for."""
    shared: SharedScopes = Field(default_factory=list)
    """Read grants: the scopes beyond its own that the key may name in `shared`, and get records from."""

    @model_validator(mode="after")
    def _names_its_reach(self) -> Self:
        if (self.user is not None) == self.all_users:
            raise ValueError("name either a user or all_users")
        return self


class Grant(Reply):
    user: str
    project: str


class Rights(Reply):
    user: str | None
    """The one user that the key reaches."""
    project: str | None
    """The one project that it writes. It reads `global` as well."""
    read_only: bool
    all_users: bool
    shared: list[Grant] = Field(default_factory=list)
    """The other scopes that it may read."""


class ApiKey(Rights):
    id: str
    name: str | None
    created_at: datetime
    revoked_at: datetime | None


class CreatedKey(ApiKey):
    key: str
    """Shown only this once."""


class KeyList(Reply):
    keys: list[ApiKey]


class Access(Rights):
    keys_required: bool
    administrator: bool

    @classmethod
    def of_administrator(cls, *, keys_required: bool) -> Self:
        return cls(
            keys_required=keys_required, administrator=True, user=None, project=None, read_only=False, all_users=True
        )
