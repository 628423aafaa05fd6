"""A session's working values, as records of kind `scratch`."""

import json
from typing import Any

from memoryd.errors import NotFoundError
from memoryd.records.change import Changes
from memoryd.records.core import Core, Service, handles, reads, writes
from memoryd.schemas.base import shown
from memoryd.schemas.records import Record, Upsert
from memoryd.schemas.sessions import Scratch, ScratchDeleted, Scratchpad, ScratchResult, ScratchValue
from memoryd.store import queries, rows
from memoryd.store.transaction import Reading, Writing
from memoryd.verbs import Call
from memoryd.verbs.work import ScratchVerbs
from memoryd.work.session_state import State
from memoryd.work.session_steps import Steps

_KIND = "scratch"
_IS_JSON = {"encoding": "json"}


class Scratchpads(Service):
    def __init__(self, core: Core, changes: Changes) -> None:
        super().__init__(core)
        self._changes = changes

    @handles(ScratchVerbs.put)
    def put(self, call: Call[ScratchValue]) -> ScratchResult:
        value = call.request.value
        plain = isinstance(value, str)
        stored_as = {
            "content": value if plain else json.dumps(value, ensure_ascii=False),
            "metadata": {} if plain else _IS_JSON,
        }

        def write(tx: Writing) -> ScratchResult:
            state = Steps(tx, self._changes, call.id, user=call.user).state
            upsert = Upsert.parse({**_address(state, call), "session": state.name, "title": call.key, **stored_as})
            return ScratchResult(key="", version=self._changes.put(tx, upsert).version)  # a receipt holds no text

        return self._core.write(call, ScratchResult, write).model_copy(update={"key": call.key})

    @reads(ScratchVerbs.get)
    def get(self, tx: Reading, call: Call[None]) -> Scratch:
        key, stored = call.key or "", _stored(tx, call)
        if stored is None:
            raise NotFoundError(
                f"This session's scratchpad has no key {shown(key)}. It may have expired; put it again."
            )
        return Scratch(key=key, value=_value(stored.record))

    @reads(ScratchVerbs.list)
    def list(self, tx: Reading, call: Call[None]) -> Scratchpad:
        state = State.load(tx, call.id, user=call.user)
        prefix = f"{state.name}/"
        found = queries.with_key_prefix(tx, state.stored.scope_id, _KIND, prefix)
        records = queries.records(tx, [one.seq for one in found if one.session == state.name])
        return Scratchpad(values={one.key.removeprefix(prefix): _value(one) for one in records if one.key})

    @writes(ScratchVerbs.delete)
    def delete(self, tx: Writing, call: Call[None]) -> ScratchDeleted:
        stored = _stored(tx, call)
        rows.remove(tx, [rows.handle(stored)] if stored else [])
        return ScratchDeleted(deleted=stored is not None)


def _stored(tx: Reading, call: Call[None]) -> rows.Stored | None:
    return rows.by_key(tx, **_address(State.load(tx, call.id, user=call.user), call))


def _address(state: State, call: Call[Any]) -> dict[str, str]:
    session = state.record
    return {"user": session.user, "project": session.project, "kind": _KIND, "key": f"{state.name}/{call.key}"}


def _value(record: Record) -> Any:
    try:
        return json.loads(record.content, parse_constant=str) if record.metadata == _IS_JSON else record.content
    except (ValueError, RecursionError):  # edited by hand
        return record.content
