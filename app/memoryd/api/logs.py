"""The server's log: one JSON object a line, with the request's id, and with no key and no memory text."""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from memoryd.errors import MemorydError

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

# Their messages are known to quote nothing of a request. The MCP SDK's, for one, do.
_TRUSTED = ("memoryd", "uvicorn")


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("memoryd.requests").setLevel(logging.INFO)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _message(record),
            "request_id": request_id.get(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line["errors"] = _causes(record.exc_info[1])
        return json.dumps({name: value for name, value in line.items() if value is not None})


def _message(record: logging.LogRecord) -> str:
    if record.name.partition(".")[0] not in _TRUSTED:
        return f"Logged at {record.pathname}:{record.lineno}"
    if not isinstance(record.args, tuple) or not record.args:
        return record.getMessage().strip()
    return str(record.msg) % tuple(_named(one) if isinstance(one, BaseException) else one for one in record.args)


def _named(error: BaseException) -> str:
    """What an unforeseen error says may be the very value that it failed on."""
    kind = type(error).__name__
    return f"{kind}: {error}" if isinstance(error, MemorydError | OSError) else kind


def _causes(error: BaseException | None) -> list[dict[str, Any]]:
    causes: list[dict[str, Any]] = []
    while error is not None and len(causes) < 5:
        frames = traceback.walk_tb(error.__traceback__)
        stack = [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames]
        causes.append({"error": _named(error), "stack": stack})
        grouped = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else None
        error = grouped or error.__cause__ or error.__context__
    return causes
