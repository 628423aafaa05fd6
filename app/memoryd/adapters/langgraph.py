"""LangGraph's long-term memory, `BaseStore`, kept in memoryd.

An item is a `document` whose key is its address, such as `langgraph:users.ada..diet`. A label is never empty and holds
no dot, so the first two dots end the namespace. The value is in `metadata.value`, and its text in `content`.
"""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import timedelta
from itertools import islice, takewhile
from typing import Any

from pydantic_core import to_jsonable_python

from memoryd.adapters import langgraph_filter
from memoryd.adapters.base import KEPT_OF_A_LONG_KEY, Backend, Records, batches, fitted_key, needs_extra
from memoryd.errors import ConflictError, ForbiddenError, NotFoundError
from memoryd.schemas.queries import MAX_MATCHES, MAX_QUERY
from memoryd.schemas.records import Record
from memoryd.schemas.values import MAX_CONTENT, MAX_NAME
from memoryd.system.clock import Clock, system_clock

with needs_extra("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
        get_text_at_path,
        validate_op_namespace,
    )

__all__ = ["MemorydStore"]

Namespace = tuple[str, ...]

_MARK = "langgraph:"
_MOST_CONDITIONS = 10
# Each renewal is a version of the record. With a tenth to spare, most reads need none, and no item ends early.
_RENEWAL = 1.1


class MemorydStore(BaseStore):
    """A store for `graph.compile(store=...)`, in one user's project. Those default as they do for `memory`."""

    supports_ttl = True

    def __init__(
        self,
        memory: Backend,
        *,
        user: str | None = None,
        project: str | None = None,
        ttl: TTLConfig | None = None,
        clock: Clock = system_clock,
    ) -> None:
        self._memory, self._clock = memory, clock
        self._records = Records(memory, "document", user, project)
        self.ttl_config = ttl

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """As in LangGraph's own stores, the reads come before the writes, and an item's last write wins."""
        ops = list(ops)
        for op in ops:
            validate_op_namespace(op)
        results = [self._read(op) for op in ops]
        writes = {_address(op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        for some in batches([self._upsert(op) for op in writes.values() if op.value is not None]):
            self._memory.upsert_batch(some)
        for address, op in writes.items():
            if op.value is None:
                self._delete(fitted_key(address))
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _read(self, op: Op) -> Result:
        if isinstance(op, GetOp):
            return self._get(op)
        if isinstance(op, SearchOp):
            return self._search(op)
        if isinstance(op, ListNamespacesOp):
            return self._namespaces(op)
        if isinstance(op, PutOp):
            return None
        raise TypeError(f"{type(op).__name__} is not an operation of a store")

    def _get(self, op: GetOp) -> Item | None:
        record = self._records.first(key=fitted_key(_address(op.namespace, op.key)), include_stale=False)
        if record and op.refresh_ttl:
            self._renew(record)
        return Item(**_item_fields(record)) if record else None

    def _search(self, op: SearchOp) -> list[SearchItem]:
        wanted = to_jsonable_python(op.filter or {})
        langgraph_filter.check([*wanted.values()])
        found = (
            (record, score)
            for record, score in self._candidates(op, wanted)
            if _place(record)[0][: len(op.namespace_prefix)] == tuple(op.namespace_prefix)
            and all(langgraph_filter.passes(_value(record).get(name), part) for name, part in wanted.items())
        )
        page = [*islice(found, op.offset, op.offset + op.limit)]
        if op.refresh_ttl:
            for record, _ in page:
                self._renew(record)
        return [SearchItem(**_item_fields(record), score=score) for record, score in page]

    def _candidates(self, op: SearchOp, wanted: dict[str, Any]) -> Iterator[tuple[Record, float | None]]:
        """The matches, then the rest. A query orders a search and does not narrow it, as with a vector index."""
        narrowing = islice(langgraph_filter.narrowing(wanted, "metadata.value"), _MOST_CONDITIONS)
        conditions = [_under(op.namespace_prefix), *narrowing]
        ranked = set()
        if query := (op.query or "").strip()[:MAX_QUERY]:
            where = {"$and": [*conditions, {"metadata.index": {"$ne": False}}]}
            for match in self._memory.lookup(query, **self._records.filters, where=where, limit=MAX_MATCHES).results:
                ranked.add(match.id)
                yield match, match.score
        rest = self._records.each(
            where={"$and": conditions}, order="updated", include_stale=False, expected=op.offset + op.limit
        )
        yield from ((record, None) for record in rest if record.id not in ranked)

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((one.path for one in conditions if one.match_type == "prefix"), ())
        records = self._records.each(where=_under(takewhile(lambda label: label != "*", prefix)), include_stale=False)
        namespaces = {_place(record)[0] for record in records}
        found = {one[: op.max_depth] for one in namespaces if all(_fits(one, condition) for condition in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]

    def _upsert(self, op: PutOp) -> dict[str, Any]:
        """It sends every field that any put sets, since an upsert keeps those that are left out."""
        address, value = _address(op.namespace, op.key), to_jsonable_python(dict(op.value or {}))
        metadata: dict[str, Any] = {"value": value}
        if (key := fitted_key(address)) != address:
            metadata["address"] = address.encode().hex()  # out of the reach of redaction, as a key is
        if op.index is False:
            metadata["index"] = False
        if op.ttl is not None:
            metadata["ttl_minutes"] = op.ttl
        if op.index is None:
            lines = [*_lines(value)]
        else:
            lines = [text for path in op.index or () for text in get_text_at_path(value, path)]
        return self._records.fields | {
            "key": key,
            "title": "/".join((*op.namespace, op.key))[:MAX_NAME],
            "content": "\n".join(lines)[:MAX_CONTENT],
            "source": "langgraph",
            "metadata": metadata,
            "expires_at": None if op.ttl is None else self._clock() + timedelta(minutes=op.ttl),
        }

    def _delete(self, key: str) -> None:
        """An item that expired may be in the archive, once for each time that it did."""
        for record in [*self._records.each(key=key), *self._records.each(key=key, archived=True)]:
            with suppress(NotFoundError):
                self._memory.delete(record.id)

    def _renew(self, record: Record) -> None:
        if record.expires_at is None or "ttl_minutes" not in record.metadata:
            return
        now, life = self._clock(), timedelta(minutes=record.metadata["ttl_minutes"])
        if record.expires_at < now + life:
            # Someone else's write is the later one, and a key that may only read still gets its answer.
            with suppress(ConflictError, NotFoundError, ForbiddenError):
                self._memory.patch(
                    record.id,
                    expires_at=now + life * _RENEWAL,
                    updated_at=record.updated_at,
                    expected_version=record.version,
                )


def _start(namespace: Iterable[str]) -> str:
    return _MARK + "".join(f"{label}." for label in namespace)


def _address(namespace: Namespace, key: str) -> str:
    return f"{_start(namespace)}.{key}"


def _under(prefix: Iterable[str]) -> dict[str, Any]:
    """Exact, but for a prefix that is longer than what a key keeps of it."""
    return {"key": {"$prefix": _start(prefix)[:KEPT_OF_A_LONG_KEY]}}


def _place(record: Record) -> tuple[Namespace, str]:
    address = bytes.fromhex(record.metadata.get("address", "")).decode() or record.key or ""
    labels, _, key = f".{address.removeprefix(_MARK)}".partition("..")
    return tuple(labels.split(".")[1:]), key


def _value(record: Record) -> dict[str, Any]:
    return dict(record.metadata.get("value", {}))


def _item_fields(record: Record) -> dict[str, Any]:
    namespace, key = _place(record)
    times = {"created_at": record.created_at, "updated_at": record.updated_at}
    return {"namespace": namespace, "key": key, "value": _value(record), **times}


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(want in ("*", got) for want, got in zip(condition.path, labels, strict=True))


def _lines(value: Any, name: str = "") -> Iterator[str]:
    """A value as a person reads it and a search finds it. In JSON, an escaped line break would join the next word."""
    if isinstance(value, dict):
        for inner, part in value.items():
            yield from _lines(part, inner)
    elif isinstance(value, list):
        for part in value:
            yield from _lines(part, name)
    elif value is not None:
        yield f"{name}: {value}"
