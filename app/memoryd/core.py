"""What the subjects of the facade share: the open store, its rules, and how keywords become a request."""

from dataclasses import dataclass
from typing import Any, TypeVar

from memoryd.clock import Clock, IdSource
from memoryd.config import Settings
from memoryd.records.writes import Writes
from memoryd.retention.policy import Policy
from memoryd.schemas.base import Request
from memoryd.store.database import Store

Q = TypeVar("Q", bound=Request)


@dataclass(frozen=True)
class Core:
    settings: Settings
    store: Store
    policy: Policy
    writes: Writes
    clock: Clock
    new_id: IdSource

    def scoped(self, model: type[Q], given: Q | str | None, fields: dict[str, Any], *, first: str = "request") -> Q:
        """A door passes a request that it has validated; a program passes keywords."""
        if isinstance(given, model):
            return given
        return model.parse(self.with_scope(fields) | ({} if given is None else {first: given}))

    def with_scope(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Fill in the configured user and project where the caller names none."""
        defaults = {"user": self.settings.user, "project": self.settings.project}
        return fields | {name: value for name, value in defaults.items() if value and fields.get(name) is None}
