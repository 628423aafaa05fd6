"""Notes which records each run of the hook gave the agent. They wait in a file for the session's next exchange."""

import json
from contextlib import suppress
from typing import Any

from memoryd.agents.hooks.entries import gone_files, is_past_work
from memoryd.agents.hooks.event import Event
from memoryd.agents.hooks.seen import LineFile
from memoryd.agents.hooks.visit import Visit
from memoryd.capture.given import MOST_GIVEN, given_entry


def note(visit: Visit) -> None:
    if not visit.install.capture or visit.is_turned_off:
        return
    on = _occasion(visit.event)
    entries = (
        given_entry(
            record_id,
            version=record["version"] if record else None,
            on=on,
            gone=gone_files(visit, record) if record and not is_past_work(record) else (),
        )
        for record_id, record in visit.given.items()
    )
    visit.seen.given.add(map(json.dumps, entries))


def waiting(file: LineFile) -> list[dict[str, Any]]:
    entries = []
    for line in dict.fromkeys(file.lines()):  # every subagent is given the same rules
        with suppress(ValueError):  # a line that a full disk cut short
            entries.append(json.loads(line))
    return entries[:MOST_GIVEN]


def _occasion(event: Event) -> str:
    if event.agent or event.name == "SubagentStart":
        return "subagent"
    if event.name == "SessionStart":
        return "compaction" if event.text == "compact" else "start"
    return "file" if event.file else "prompt"
