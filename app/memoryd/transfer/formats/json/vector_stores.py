"""The replies of vector databases, reshaped so that each text is in an object of its own, without its vector."""

from itertools import zip_longest
from typing import Any

_CHROMA_COLUMNS = {"ids": "id", "documents": "content", "metadatas": "metadata"}
# Where mem0, LangChain and Qdrant's own client put the text.
_PAYLOAD_TEXTS = ("data", "page_content", "document")


def plain(value: dict[str, Any]) -> dict[str, Any]:
    """Any other object is unchanged."""
    if isinstance(value.get("ids"), list) and isinstance(value.get("documents"), list):
        return _of_chroma(value)
    holder = value.get("result", value)
    points = holder.get("points") if isinstance(holder, dict) else holder
    if isinstance(points, list):
        points[:] = map(_of_qdrant, points)  # in place, since the list knows the lines of its items
    return _of_qdrant(value) if "payload" in value else value


def _of_chroma(reply: dict[str, Any]) -> dict[str, Any]:
    """It gives a list for each field. In the reply to a query, those hold a list for each text that was asked for."""
    columns = [_flat(reply.get(name)) for name in _CHROMA_COLUMNS]
    if not all(isinstance(one, str | None) for one in columns[1]):
        return reply
    rows = [dict(zip(_CHROMA_COLUMNS.values(), row, strict=True)) for row in zip_longest(*columns)]
    rest = {name: one for name, one in reply.items() if name not in (*_CHROMA_COLUMNS, "included", "embeddings")}
    return rest | {"documents": rows}


def _flat(column: Any) -> list[Any]:
    items = column if isinstance(column, list) else [column] if column else []
    return [one for item in items for one in (item if isinstance(item, list) else [item])]


def _of_qdrant(point: Any) -> Any:
    is_a_point = isinstance(point, dict) and point.keys() <= {"id", "payload", "vector", "version", "score"}
    if not is_a_point or not isinstance(payload := point.get("payload"), dict) or payload.keys() & {"content", "text"}:
        return point
    holder = next((name for name in _PAYLOAD_TEXTS if isinstance(payload.get(name), str)), None)
    fields = {"content" if name == holder else name: one for name, one in payload.items()}
    return {"id": point.get("id")} | fields if holder else point
