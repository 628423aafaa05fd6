"""What a session that was started in a folder of repositories is told when it comes to work in one."""

from memoryd.agents.hooks import entries
from memoryd.agents.hooks.keeping import MOST_PREFERENCES
from memoryd.agents.hooks.visit import Visit

_MOST_CHARACTERS = 4_000
_AROUND_AN_ENTRY = 60  # its id and its date


def rules_of_project(visit: Visit) -> str:
    """The instructions and rules that its start could not give, once for each project."""
    if visit.project.root is None or not visit.seen.folder.lines():
        return ""
    told, mark = visit.seen.told.lines(), f"project {visit.project.name}"
    if mark in told:
        return ""
    visit.seen.told.add([mark])
    standing = visit.call("list", kinds=["preference", "rule"], include_stale=False, limit=MOST_PREFERENCES)["records"]
    chosen, room = [], _MOST_CHARACTERS
    for entry in map(entries.note, sorted(standing, key=lambda one: not one["pinned"])):
        size = len(entry.text) + _AROUND_AN_ENTRY
        if entry.record["id"] not in told and size <= room:
            chosen.append(entry)
            room -= size
    return entries.told(visit, {f"Rules of {visit.project.name}": chosen})
