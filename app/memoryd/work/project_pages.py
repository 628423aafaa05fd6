"""A session's records as the files of a project."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from memoryd.project import layout
from memoryd.project.layout import NOTES
from memoryd.records import details
from memoryd.schemas.records import Record
from memoryd.schemas.sessions import ProjectFile
from memoryd.work.session_state import State, files_modified

_BEFORE_MARKUP = re.compile(r"\n[^\S\n]*+(?=#|\*\*|```|~~~|<|---|===)")


def files_of(state: State, records: Sequence[Record]) -> list[ProjectFile]:
    return [file for record in records if record.kind in _PAGES for file in _PAGES[record.kind](state, record)]


def every_file_of(state: State) -> list[ProjectFile]:
    return files_of(state, state.records([one for kind in _PAGES for one in state.members().of_kind(kind)]))


def _iteration(state: State, record: Record) -> list[ProjectFile]:
    facts = {
        "Time": _time(record.created_at),
        "Session ID": state.record.id,
        "Progress": details.text(record, "summary"),
    }
    sections = {
        "Tasks Completed": _bullets(details.texts(record, "completed")),
        "Tasks Blocked": _bullets(details.texts(record, "blocked")),
        "Error": details.text(record, "error"),
    }
    page = _page(f"## Iteration {record.iteration} ({record.phase})", facts, sections, level="###")
    return [_note(f"iterations/iter-{details.number(record, 'number') or 1:03}.md", page, record)]


def _phase(state: State, record: Record) -> list[ProjectFile]:
    name = record.phase or "unnamed"
    facts = {
        "Completed": _time(record.created_at),
        "Iterations": details.number(record, "iterations") or 0,
        "Session ID": state.record.id,
    }
    sections = {
        "Summary": details.text(record, "summary") or "None",
        "Key Decisions": _bullets(details.texts(record, "decisions")),
        "Artifacts": _bullets(details.texts(record, "artifacts")),
    }
    return [
        _note(f"phases/{layout.file_name(name)}.md", _page(f"# {name.title()} Phase Memory", facts, sections), record)
    ]


def _handoff(state: State, record: Record) -> list[ProjectFile]:
    facts = {
        "Session ID": state.record.id,
        "Time": _time(record.updated_at),
        "Phase": record.phase,
        "Iteration": record.iteration or 0,
        "Handoff Reason": details.text(record, "reason"),
        "Ticket": state.ticket,
    }
    sections = {
        "Task In Progress": state.task or "None",
        "Notes for Next Session": record.content or _bullets([]),
        "Key Decisions": _bullets(state.points("decision")),
    }
    page = _page("# Session Handoff Memory", facts, sections)
    return [_note(f"sessions/session-{details.number(record, 'number') or 1:03}.md", page, record)]


def _run(state: State, record: Record) -> list[ProjectFile]:
    summary = {name: details.text(record, name) for name in ("change_required", "changes_made", "pr_url")}
    times = record.model_dump(mode="json", include={"created_at", "updated_at"})
    run = {
        "session_id": state.record.id,
        "ticket_id": state.ticket,
        "feature_id": state.feature,
        **summary,
        "started_at": state.record.model_dump(mode="json", include={"created_at"})["created_at"],
        "completed_at": times["created_at"],
        "updated_at": times["updated_at"],
        "files_modified": files_modified(record),
        **{
            name: value
            for name in ("notes", "feedback", "score", "telemetry")
            if (value := record.metadata.get(name)) not in (None, [], {})
        },
        "full_prompt": details.text(state.record, "prompt"),
    }
    folder = layout.run_folder(state.feature, state.ticket or state.record.id)
    ignored = f"# It quotes recalled memory, which may be private.\n{layout.RUN}\n"
    contents = {".gitignore": ignored, layout.SUMMARY: _json(summary), layout.RUN: _json(run)}
    return [ProjectFile(path=f"{folder}/{name}", content=content) for name, content in contents.items()]


_PAGES = {"iteration": _iteration, "phase": _phase, "handoff": _handoff, "run": _run}


def _note(path: str, page: str, record: Record) -> ProjectFile:
    return ProjectFile(path=f"{NOTES}/{path}", content=layout.marked(page, record.id))


def _page(heading: str, facts: dict[str, Any], sections: Mapping[str, str | None], *, level: str = "##") -> str:
    labelled = "\n".join(
        f"**{label}**: {' '.join(str(value).split())}" for label, value in facts.items() if value is not None
    )
    parts = [
        " ".join(heading.split()),
        labelled,
        *(f"{level} {name}\n\n{_inert(body)}" for name, body in sections.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def _bullets(points: Sequence[str]) -> str:
    # With no Python for each point: a handoff lists all of its session's decisions, at every iteration.
    return "- " + "\n- ".join(map("\n  ".join, map(str.splitlines, map(str.strip, points or ["None"]))))


def _inert(text: str) -> str:
    """An agent's line that looks like a heading, a label, a fence or a comment must not become one."""
    return _BEFORE_MARKUP.sub(r"\g<0>\\", "\n".join(["", *text.strip().splitlines()]))[1:]


def _time(moment: datetime) -> str:
    return f"{moment.date().isoformat()} {moment:%H:%M}"


def _json(value: dict[str, Any]) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"
