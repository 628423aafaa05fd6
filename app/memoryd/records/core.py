"""The one path from a verb's call to the store, and the rules that hold for every verb on it.

`Core.run` redacts a write, answers for a disabled store, follows a renamed project, and calls the verb's handler.
`Core.write` gives the handler a transaction whose outcome is kept under the call's idempotency key. So no handler
repeats any of this.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast

from pydantic import BaseModel

from memoryd.config import Settings
from memoryd.records.former_names import followed
from memoryd.records.idempotency import check_key, idempotency_key_of, idempotent
from memoryd.records.lifetimes import Policy
from memoryd.store.database import Store
from memoryd.store.scopes import Renamed
from memoryd.store.transaction import Reading, Writing
from memoryd.system import deadline
from memoryd.system.clock import Clock, IdSource
from memoryd.system.redaction import redact_json
from memoryd.verbs import Call, Reach, Verb

S = TypeVar("S")
Q = TypeVar("Q")
R = TypeVar("R")
M = TypeVar("M", bound=BaseModel)

Handler = Callable[[S, Call[Q]], R]

# Changing one of these would change which record is meant.
_NEVER_REDACTED = {
    "id",
    "user",
    "project",
    "kind",
    "key",
    "session",
    "to",
    "into",
    "fingerprint",
    "project_root",
    "where",
}


@dataclass(frozen=True)
class Core:
    settings: Settings
    store: Store
    policy: Policy
    clock: Clock
    new_id: IdSource
    _handlers: dict[tuple[str, bool], Callable[[Call[Any]], Any]] = field(default_factory=dict)

    @property
    def keeps_files(self) -> bool:
        """Whether the state folder holds memory in readable files. A replica's, by default, holds nothing."""
        return self.store.is_local if self.settings.keep_files is None else self.settings.keep_files

    def register(self, *services: object) -> None:
        """Take those methods of `services` that are marked with `reads`, `writes` or `handles`."""
        for service in services:
            for method in (one for cls in type(service).__mro__ for one in vars(cls).values()):
                if handled := getattr(method, "handled", None):
                    self._handlers[handled] = partial(method, service)

    def run(self, call: Call[Any]) -> Any:
        call = self.checked(call)
        while True:
            try:
                return self._handle(call)
            except Renamed as renamed:
                call = followed(call, renamed)

    def _handle(self, call: Call[Any]) -> Any:
        name = call.verb.name
        if not self.settings.enabled:
            if handler := self._handlers.get((name, True)):
                return handler(call)
            if fallback := call.verb.fallback("disabled"):
                return fallback(call, "disabled")
        if call.verb.writes or call.verb.rules.slow:
            return self._handlers[name, False](call)
        with deadline.limited(self.settings.read_timeout_seconds, call.is_abandoned):
            return self._handlers[name, False](call)

    def checked(self, call: Call[Q]) -> Call[Q]:
        """Redaction comes first, so that a repeat of a request that held a secret is still seen as a repeat."""
        check_key(call.idempotency_key)
        stores_text = self.settings.redact_secrets and call.verb.writes and call.verb.reach in (Reach.SCOPE, Reach.ID)
        return replace(call, request=_without_secrets(call.request)) if stores_text else call

    def redacted(self, entry: M) -> M:
        """For what is stored without being a call's request, as the entries of an imported file are."""
        return cast(M, _without_secrets(entry)) if self.settings.redact_secrets else entry

    def write(self, call: Call[Any], outcome: type[M], work: Callable[[Writing], M]) -> M:
        """Commit `work`, unless the call is a retry, which gets the first outcome."""
        assert call.verb.writes, f"{call.verb.name} must declare a receipt, or read-only keys could call it"
        return self.store.write(idempotent(idempotency_key_of(call), outcome, work))


class Service:
    """The handlers of some verbs."""

    def __init__(self, core: Core) -> None:
        self._core = core


def handles(verb: Verb[..., Q, R], *, when_disabled: bool = False) -> Callable[[Handler[S, Q, R]], Handler[S, Q, R]]:
    """Mark a method as the verb's handler. One for `when_disabled` takes the place of the verb's fallback."""

    def mark(method: Handler[S, Q, R]) -> Handler[S, Q, R]:
        vars(method)["handled"] = verb.name, when_disabled
        return method

    return mark


def reads(verb: Verb[..., Q, R]) -> Callable[[Callable[[Any, Reading, Call[Q]], R]], Handler[Service, Q, R]]:
    """For a handler that is one read of one snapshot."""

    def wrap(method: Callable[[Any, Reading, Call[Q]], R]) -> Handler[Service, Q, R]:
        def handler(service: Service, call: Call[Q]) -> R:
            with service._core.store.read() as tx:
                return method(service, tx, call)

        return handles(verb)(handler)

    return wrap


def writes(verb: Verb[..., Q, M]) -> Callable[[Callable[[Any, Writing, Call[Q]], M]], Handler[Service, Q, M]]:
    """For a handler that is one write, which takes effect whole or not at all."""

    def wrap(method: Callable[[Any, Writing, Call[Q]], M]) -> Handler[Service, Q, M]:
        def handler(service: Service, call: Call[Q]) -> M:
            return service._core.write(call, verb.reply, lambda tx: method(service, tx, call))

        return handles(verb)(handler)

    return wrap


def fields_without_secrets(fields: dict[str, Any]) -> dict[str, Any]:
    """For a record as JSON."""
    return {name: value if name in _NEVER_REDACTED else redact_json(value) for name, value in fields.items()}


def _without_secrets(value: Any) -> Any:
    if isinstance(value, BaseModel):
        names = value.model_fields_set - _NEVER_REDACTED
        return value.model_copy(update={name: _without_secrets(getattr(value, name)) for name in names})
    return [*map(_without_secrets, value)] if isinstance(value, list) else redact_json(value)
