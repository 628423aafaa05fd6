"""Keep a project in step with the folders that its user has synced it with. No hook waits for a sync."""

import os
from contextlib import suppress

from memoryd.agents.hooks.visit import Visit
from memoryd.capture.excerpts import opening_words
from memoryd.config import background
from memoryd.errors import MemorydError
from memoryd.system import hook_files

_MOST_NAMED = 5
_LONGEST_NOTICE = 200


def at_start(visit: Visit) -> None:
    with suppress(MemorydError, OSError):
        if _may_sync(visit) and (status := visit.call("sync.status"))["synced"]:
            _report_arrivals(visit, status["arrivals"])
            if count := len(status["conflicts"]):
                visit.notices.append(f"edits conflict in {count} of the shared fields. Run: memoryd sync")
            _launch(visit)


def at_prompt(visit: Visit) -> None:
    """Tell what the sync at the session's start brought, or why it failed."""
    if visit.seen.sync.written_at() is None:
        return
    with suppress(MemorydError, OSError):
        if faults := visit.seen.sync.lines():
            visit.seen.sync.path.write_bytes(b"")
            fault = opening_words(faults[-1].removeprefix("memoryd: "), _LONGEST_NOTICE)
            visit.notices.append(f"the last sync had a problem: {fault} For more, run: memoryd sync")
        _report_arrivals(visit, visit.call("sync.status")["arrivals"])


def at_end(visit: Visit) -> None:
    """Asking whether this project is synced could take as long as opening the store, so the sync itself finds out."""
    with suppress(MemorydError, OSError):
        if _may_sync(visit):
            _launch(visit)


def _may_sync(visit: Visit) -> bool:
    settings = visit.settings
    return not settings.url and hook_files.sync_mark_in(settings.state_dir).exists() and visit.has_project


def _report_arrivals(visit: Visit, arrivals: list[dict[str, str]]) -> None:
    for one in arrivals[:_MOST_NAMED]:
        text = f"{'pinned ' * bool(one['pinned'])}{one['kind']} from {one['by']}: {one['text']}"
        visit.notices.append(f"a sync brought a {opening_words(text, _LONGEST_NOTICE)} ({one['id']})")
    if len(arrivals) > _MOST_NAMED:
        visit.notices.append(f"and {len(arrivals) - _MOST_NAMED} more. To see them all, run: memoryd sync")
    if named := [one["id"] for one in arrivals[:_MOST_NAMED]]:
        visit.call("sync.acknowledge", ids=named)


def _launch(visit: Visit) -> None:
    visit.seen.sync.path.parent.mkdir(mode=0o700, exist_ok=True)
    with open(visit.seen.sync.path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        background.launch(["sync", "--known", f"--user={visit.user}", f"--project={visit.project.name}"], log)
