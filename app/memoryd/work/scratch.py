"""`memory.scratch`: a session's working values, as records of kind `scratch`."""

import json
from typing import Any

from memoryd.errors import NotFoundError
from memoryd.records.core import Core
from memoryd.records.idempotency import attempt, once
from memoryd.schemas.base import shown
from memoryd.schemas.records import Record, Upsert
from memoryd.schemas.sessions import Scratch, ScratchDeleted, ScratchKey, Scratchpad, ScratchResult, ScratchValue
from memoryd.store import queries, rows
from memoryd.store.transaction import Writing
from memoryd.work.session_state import State
from memoryd.work.session_steps import Steps

_KIND = "scratch"
_IS_JSON = {"encoding": "json"}


class Scratchpads:
    def __init__(self, core: Core) -> None:
        self._core = core

    def put(
        self, session_id: str, key: str, value: Any, *, user: str | None = None, idempotency_key: str | None = None
    ) -> ScratchResult:
        """Set a value, which may be any JSON."""
        core = self._core
        ScratchKey.parse({"key": key})
        sent = core.redacted(ScratchValue.parse({"value": value}))
        value = sent.value
        if not core.settings.enabled:
            return ScratchResult(key=key, version=None, reason="disabled")
        plain = isinstance(value, str)
        stored_as = {
            "content": value if plain else json.dumps(value, ensure_ascii=False),
            "metadata": {} if plain else _IS_JSON,
        }

        def write(tx: Writing) -> ScratchResult:
            state = Steps(tx, core.writes, session_id, user=user).state
            upsert = Upsert.parse({**_address(state, key), "session": state.name, "title": key, **stored_as})
            return ScratchResult(key="", version=core.writes.upsert(tx, upsert).version)

        retry = attempt(idempotency_key, "scratch", session_id, key, sent, user=user)
        return core.store.write(once(retry, ScratchResult, write)).model_copy(update={"key": key})

    def get(self, session_id: str, key: str, *, user: str | None = None) -> Scratch:
        ScratchKey.parse({"key": key})
        with self._core.store.read() as tx:
            stored = rows.by_key(tx, **_address(State.load(tx, session_id, user=user), key))
        if stored is None:
            raise NotFoundError(
                f"This session's scratchpad has no key {shown(key)}. It may have expired; put it again."
            )
        return Scratch(key=key, value=_value(stored.record))

    def list(self, session_id: str, *, user: str | None = None) -> Scratchpad:
        with self._core.store.read() as tx:
            state = State.load(tx, session_id, user=user)
            live = queries.of_session(tx, state.stored.scope_id, state.name)
            records = queries.records(tx, [one.seq for one in live if one.kind == _KIND])
        prefix = f"{state.name}/"
        return Scratchpad(
            values={
                one.key.removeprefix(prefix): _value(one) for one in records if one.key and one.key.startswith(prefix)
            }
        )

    def delete(
        self, session_id: str, key: str, *, user: str | None = None, idempotency_key: str | None = None
    ) -> ScratchDeleted:
        """Harmless to repeat."""
        ScratchKey.parse({"key": key})
        if not self._core.settings.enabled:
            return ScratchDeleted(deleted=False)

        def write(tx: Writing) -> ScratchDeleted:
            stored = rows.by_key(tx, **_address(State.load(tx, session_id, user=user), key))
            rows.remove(tx, [rows.handle(stored)] if stored else [])
            return ScratchDeleted(deleted=stored is not None)

        return self._core.store.write(
            once(attempt(idempotency_key, "unscratch", session_id, key, user=user), ScratchDeleted, write)
        )


def _address(state: State, key: str) -> dict[str, str]:
    return {"user": state.record.user, "project": state.record.project, "kind": _KIND, "key": f"{state.name}/{key}"}


def _value(record: Record) -> Any:
    try:
        return json.loads(record.content, parse_constant=str) if record.metadata == _IS_JSON else record.content
    except (ValueError, RecursionError):  # edited by hand
        return record.content
