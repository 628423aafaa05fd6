"""The prefilled examples of /docs. They all stay inside one project, so trying them harms nothing."""

import json
from typing import Any

from fastapi import Body
from fastapi.openapi.models import Example

PROJECT = "docs-example"
RECORD_ID = "01900000-0000-7000-8000-000000000001"

_SEEDS = [
    {
        "id": RECORD_ID,
        "kind": "decision",
        "content": "Retry a failed upload three times, then alert.",
    },
]
IMPORT = "".join(
    json.dumps({**seed, "project": PROJECT, "created_at": "2026-01-05T09:30:00Z", "format_version": 1}) + "\n"
    for seed in _SEEDS
)


def example(value: Any) -> dict[str, Example]:
    return {"example": Example(value=value)}


def body(**fields: Any) -> Any:
    return Body(openapi_examples=example(fields))
