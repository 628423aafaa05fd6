"""Fit a reply into a model's context, and say what was left out."""

from collections.abc import Iterable
from itertools import accumulate, takewhile
from typing import Any

from memoryd.schemas.base import Reply
from memoryd.system.json_text import compact_json

Json = dict[str, Any]

LIST_ROOM = 20_000
FIELD_ROOM = 1_000


def whole(reply: Reply) -> Json:
    return reply.model_dump(mode="json")


def brief(reply: Reply, *, room: int = FIELD_ROOM, keep: tuple[str, ...] = (), only: set[str] | None = None) -> Json:
    """Without its empty fields, and with each other cut to `room` characters. `truncated` names those that were."""
    fields = reply.model_dump(mode="json", include=only, exclude_defaults=True)
    shown = {name: value if name in keep else _cut(value, room) for name, value in fields.items()}
    truncated = [name for name in fields if shown[name] != fields[name]]
    return shown | ({"truncated": truncated} if truncated else {})


def leading(records: Iterable[Json], *, room: int = LIST_ROOM) -> list[Json]:
    """The first, and as many more as fit."""
    items = list(records)
    return items[: max(1, _how_many_fit(items, room))]


def _cut(value: Any, room: int) -> Any:
    if isinstance(value, str):
        return value[:room]
    if isinstance(value, list):
        return value[: _how_many_fit(value, room)]
    if isinstance(value, dict):
        return dict(_cut(list(value.items()), room))
    return value


def _how_many_fit(items: Iterable[Any], room: int) -> int:
    totals = accumulate(len(compact_json(item)) + 1 for item in items)
    return sum(1 for _ in takewhile(lambda total: total <= room, totals))
