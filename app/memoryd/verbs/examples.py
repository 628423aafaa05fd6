"""The prefilled examples of /docs. They all stay inside one project or user, so trying them harms nothing."""

import json
from typing import Any

PROJECT = "docs-example"
USER = "docs-example-user"
RECORD_ID = "01900000-0000-7000-8000-000000000001"
SESSION_ID, ENDED_SESSION_ID, TASK_ID, BACKLOG_TASK_ID = (RECORD_ID[:-1] + digit for digit in "2345")
SCRATCH_KEY = "branch"
SCRATCH_ID = RECORD_ID[:-1] + "6"

QUERY = {"project": PROJECT, "after": 0}
"""For each read that takes them, so that it shows what the other examples wrote."""

NEW_KEY = {"user": "", "name": "What the key is for"}
"""Refused until its user is filled in, since the first key closes an open server for good."""

_SEEDS: list[dict[str, Any]] = [
    {
        "id": RECORD_ID,
        "kind": "decision",
        "content": "Retry a failed upload three times, then alert.",
    },
    *(
        {
            "id": one,
            "kind": "session",
            "key": one,
            "session": one,
            "content": "Retry failed uploads.",
            "status": "open",
            "phase": "discovery",
        }
        for one in (SESSION_ID, ENDED_SESSION_ID)
    ),
    {
        "id": SCRATCH_ID,
        "kind": "scratch",
        "key": f"{SESSION_ID}/{SCRATCH_KEY}",
        "session": SESSION_ID,
        "content": "main",
        "pinned": True,
    },
    {
        "id": TASK_ID,
        "kind": "task",
        "title": "Add the retries",
        "status": "in_progress",
        "relations": [{"type": "follows", "to": RECORD_ID}],
    },
    {"id": BACKLOG_TASK_ID, "kind": "task", "title": "Alert on the last failure", "status": "backlog"},
]
IMPORT = "".join(
    json.dumps({**seed, "project": PROJECT, "created_at": "2026-01-05T09:30:00Z", "format_version": 1}) + "\n"
    for seed in _SEEDS
)
