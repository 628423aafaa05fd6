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

from memoryd.adapters import langgraph_filter, langgraph_text
from memoryd.adapters.base import (
    KEPT_OF_A_LONG_KEY,
    Backend,
    Records,
    batches,
    checksum,
    fitted_key,
    needs_extra,
    text_was_edited,
)
from memoryd.errors import ConflictError, ForbiddenError, InvalidInputError, NotFoundError
from memoryd.schemas.names import MAX_NAME
from memoryd.schemas.queries import MAX_MATCHES, MAX_QUERY
from memoryd.schemas.records import Record
from memoryd.schemas.values import MAX_CONTENT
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
_USER = "{user}"
_MOST_CONDITIONS = 10
# Each renewal is a version of the record. With a tenth to spare, most reads need none, and no item ends early.
_RENEWAL = 1.1


class MemorydStore(BaseStore):
    """A store for `graph.compile(store=...)`, in one project. It and `user` default as they do for `memory`.

    With `user_namespace=("notes", "{user}")`, all under `("notes", "ada")` belongs to the memoryd user `ada`, and goes
    when she is deleted. `"*"` stands for any label. Items in other namespaces belong to `user`.
    """

    supports_ttl = True

    def __init__(
        self,
        memory: Backend,
        *,
        user: str | None = None,
        project: str | None = None,
        user_namespace: Namespace | None = None,
        ttl: TTLConfig | None = None,
        clock: Clock = system_clock,
    ) -> None:
        if user_namespace is not None and list(user_namespace).count(_USER) != 1:
            raise InvalidInputError.at("user_namespace", f'must hold "{_USER}" once, as in ("notes", "{_USER}")')
        self._memory, self._clock, self._project = memory, clock, project
        self._own = Records(memory, "document", user, project)
        self._user_namespace = tuple(user_namespace or ())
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
        for op in writes.values():
            if op.value is None:
                self._delete(op)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _records(self, namespace: Namespace) -> Records:
        """Those of the user that the namespace names."""
        pattern = self._user_namespace
        if pattern and len(namespace) >= len(pattern) and _begins_alike(namespace, pattern):
            return Records(self._memory, "document", namespace[pattern.index(_USER)], self._project)
        return self._own

    def _records_under(self, prefix: Namespace) -> Records:
        """A read sees one user, and must not pass off their items as all that there are."""
        if len(prefix) < len(pattern := self._user_namespace) and _begins_alike(prefix, pattern):
            raise InvalidInputError.at("prefix", f"{prefix} spans several users; give as many labels as {pattern} has")
        return self._records(prefix)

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
        record = self._records(op.namespace).first(key=fitted_key(_address(op.namespace, op.key)), include_stale=False)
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
        records, ranked = self._records_under(op.namespace_prefix), set()
        if query := (op.query or "").strip()[:MAX_QUERY]:
            where = {"$and": [*conditions, {"metadata.index": {"$ne": False}}]}
            for match in self._memory.lookup(query, **records.filters, where=where, limit=MAX_MATCHES).results:
                ranked.add(match.id)
                yield match, match.score
        rest = records.each(
            where={"$and": conditions}, order="updated", include_stale=False, expected=op.offset + op.limit
        )
        yield from ((record, None) for record in rest if record.id not in ranked)

    def _namespaces(self, op: ListNamespacesOp) -> list[Namespace]:
        conditions = op.match_conditions or ()
        prefix = next((one.path for one in conditions if one.match_type == "prefix"), ())
        start = tuple(takewhile(lambda label: label != "*", prefix))
        records = self._records_under(start).each(where=_under(start), include_stale=False)
        namespaces = {_place(record)[0] for record in records}
        found = {one[: op.max_depth] for one in namespaces if all(_fits(one, condition) for condition in conditions)}
        return sorted(found)[op.offset : op.offset + op.limit]

    def _upsert(self, op: PutOp) -> dict[str, Any]:
        """It sends every field that any put sets, since an upsert keeps those that are left out."""
        address, value = _address(op.namespace, op.key), to_jsonable_python(dict(op.value or {}))
        metadata: dict[str, Any] = {"value": value}
        if (key := fitted_key(address)) != address:
            metadata["address"] = address.encode().hex()  # out of the reach of redaction, as a key is
        if op.index is not None:
            metadata["index"] = op.index and list(op.index)
        if op.ttl is not None:
            metadata["ttl_minutes"] = op.ttl
        content = _text(value, op.index)
        return self._records(op.namespace).fields | {
            "key": key,
            "title": "/".join((*op.namespace, op.key))[:MAX_NAME],
            "content": content,
            "source": "langgraph",
            "metadata": metadata | checksum(content),
            "expires_at": None if op.ttl is None else self._clock() + timedelta(minutes=op.ttl),
        }

    def _delete(self, op: PutOp) -> None:
        """An item that expired may be in the archive, once for each time that it did."""
        records, key = self._records(op.namespace), fitted_key(_address(op.namespace, op.key))
        for record in [*records.each(key=key), *records.each(key=key, archived=True)]:
            with suppress(NotFoundError):
                self._memory.delete(record.id, user=record.user)

    def _renew(self, record: Record) -> None:
        if record.expires_at is None or not isinstance(minutes := record.metadata.get("ttl_minutes"), int | float):
            return
        now, life = self._clock(), timedelta(minutes=minutes)
        if record.expires_at < now + life:
            # Someone else's write is the later one, and a key that may only read still gets its answer.
            with suppress(ConflictError, NotFoundError, ForbiddenError):
                self._memory.patch(
                    record.id,
                    user=record.user,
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
    address = record.key or ""
    with suppress(KeyError, TypeError, ValueError):
        if fitted_key(whole := bytes.fromhex(record.metadata["address"]).decode()) == address:
            address = whole
    labels, _, key = f".{address.removeprefix(_MARK)}".partition("..")
    return tuple(labels.split(".")[1:]), key


def _text(value: dict[str, Any], index: Any) -> str:
    """Of the fields that `index` lists, or of all if it is None."""
    lines = (
        line
        for path in (value if index is None else index or ())
        for line in (langgraph_text.lines(value[path], path) if path in value else get_text_at_path(value, path))
    )
    return "\n".join(lines)[:MAX_CONTENT]


def _value(record: Record) -> dict[str, Any]:
    """With the edits made through memoryd."""
    value, index = record.metadata.get("value"), record.metadata.get("index")
    if not isinstance(value, dict):
        return {"text": record.content}
    if not text_was_edited(record):
        return dict(value)
    paths = [*map(str, index)] if isinstance(index, list) else [] if index is False else [*value]
    if record.content == _text(value, paths):  # both were edited, or redacted
        return dict(value)
    unseen = {name: part for name, part in value.items() if name not in paths}
    return unseen | langgraph_text.with_text({name: value[name] for name in paths if name in value}, record.content)


def _item_fields(record: Record) -> dict[str, Any]:
    namespace, key = _place(record)
    times = {"created_at": record.created_at, "updated_at": record.updated_at}
    return {"namespace": namespace, "key": key, "value": _value(record), **times}


def _begins_alike(namespace: Namespace, pattern: Namespace) -> bool:
    return all(want in ("*", _USER, got) for want, got in zip(pattern, namespace, strict=False))


def _fits(namespace: Namespace, condition: MatchCondition) -> bool:
    size = len(condition.path)
    labels = namespace[:size] if condition.match_type == "prefix" else namespace[len(namespace) - size :]
    return size <= len(namespace) and all(want in ("*", got) for want, got in zip(condition.path, labels, strict=True))
