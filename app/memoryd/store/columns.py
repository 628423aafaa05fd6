"""How a record maps onto the columns that queries test."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from memoryd.schemas.records import Record
from memoryd.system.clock import to_micros

_URGENCIES = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "low": 3} | {f"p{n}": n for n in range(5)}
_sorted_json = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def labels(tags: Iterable[str], metadata: Mapping[str, Any]) -> list[str]:
    """A digest for each tag and each top-level metadata entry.

    Matching digests is exact, needs no escaping, and works alike on any database and on past versions.
    """
    texts = [f"t{tag}" for tag in tags]
    texts += [f"m{name}\0{canonical(value)}" for name, value in metadata.items()]
    return [f"<{hashlib.blake2b(text.encode(), digest_size=8).hexdigest()}>" for text in texts]


@lru_cache(maxsize=64)
def label_of_entry(name: str, value: str | bool) -> str:
    return labels((), {name: value})[0]


def plain_tag(tag: str) -> str:
    """`Billing` and `#billing` are one tag to a filter."""
    return tag.strip().removeprefix("#").casefold().replace("\u0307", "") or tag  # the dot that İ leaves


def stored_labels(record: Record) -> str:
    return "".join(labels(dict.fromkeys([*record.tags, *map(plain_tag, record.tags)]), record.metadata))


def canonical(value: Any) -> str:
    """The same text for equal JSON values, such as 1 and 1.0."""
    return _sorted_json(_whole_if_possible(value))


def _whole_if_possible(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _whole_if_possible(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_whole_if_possible(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _urgency(priority: int | str | None) -> int:
    if isinstance(priority, int):
        return priority
    return _URGENCIES.get((priority or "").strip().lower(), _URGENCIES["medium"])


def current_from(record: Record) -> int:
    return to_micros(record.created_at if record.version == 1 else record.updated_at)


def filterable(record: Record, scope_id: int) -> dict[str, Any]:
    return {
        "scope_id": scope_id,
        "id": record.id,
        "version": record.version,
        "kind": record.kind,
        "key": record.key,
        "session": record.session,
        "author": record.author,
        "phase": record.phase,
        "sha": record.sha,
        "pr_number": record.pr_number,
        "fingerprint": record.fingerprint,
        "iteration": record.iteration,
        "assignee": record.assignee,
        "urgency": _urgency(record.priority),
        "severity": record.severity,
        "status": record.status,
        "category": record.category,
        "pinned": record.pinned,
        "labels": stored_labels(record),
        "created_at": to_micros(record.created_at),
        "current_from": current_from(record),
        "touched_at": to_micros(record.touched_at),
        "expires_at": record.expires_at and to_micros(record.expires_at),
    }
