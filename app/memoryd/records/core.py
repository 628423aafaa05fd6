"""What the subjects of the facade share: the open store, its rules, and how keywords become a request."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from pydantic import BaseModel

from memoryd.config import Settings
from memoryd.records.add import Adds
from memoryd.records.change import Writes
from memoryd.records.lifetimes import Policy
from memoryd.schemas.base import Request
from memoryd.store.database import Store
from memoryd.system.clock import Clock, IdSource
from memoryd.system.redaction import redact_json

Q = TypeVar("Q", bound=Request)

M = TypeVar("M", bound=BaseModel)

# Changing one of these would change which record is meant.
_NAMES = {"id", "user", "project", "kind", "key", "session", "to", "fingerprint", "project_root"}


@dataclass(frozen=True)
class Core:
    settings: Settings
    store: Store
    policy: Policy
    writes: Writes
    adds: Adds
    clock: Clock
    new_id: IdSource

    @cached_property
    def scope(self) -> dict[str, str]:
        """The configured user and project, for a caller that names none."""
        return {name: value for name in ("user", "project") if (value := getattr(self.settings, name))}

    @property
    def keeps_files(self) -> bool:
        """Whether the state folder holds memory in readable files. A replica's, by default, holds nothing."""
        return self.store.is_local if self.settings.keep_files is None else self.settings.keep_files

    def scoped(self, model: type[Q], given: Q | str | None, fields: Mapping[str, Any], *, first: str = "request") -> Q:
        """A door passes a request that it has validated; a program passes keywords."""
        return given if isinstance(given, model) else model.of(fields, self.scope, **{first: given})

    def redacted(self, request: Q) -> Q:
        """What is to be written, without its keys and tokens if `redact_secrets` is on."""
        return without_secrets(request) if self.settings.redact_secrets else request


def without_secrets(request: M) -> M:
    return request.model_copy(
        update={name: _cleaned(getattr(request, name)) for name in request.model_fields_set - _NAMES}
    )


def _cleaned(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return without_secrets(value)
    return [_cleaned(item) for item in value] if isinstance(value, list) else redact_json(value)
