"""What is brought up during a session: at a prompt, and when a file is first read or edited. Usually nothing."""

from pathlib import PurePosixPath

from memoryd.agents.hooks import entries
from memoryd.agents.hooks.entries import Entry, is_past_work, said_in
from memoryd.agents.hooks.keeping import prompt_in_progress
from memoryd.agents.hooks.visit import Record, Visit
from memoryd.capture.excerpts import excerpt
from memoryd.capture.exchanges import EXCHANGE, typed_by_user
from memoryd.capture.prose import shortened, subject_of

_LONGEST_QUERY = 2_000
_CANDIDATES = 10
_MOST_NOTES = 3
_OUTCOME = 350  # characters of a reply
_FILE_CANDIDATES = 30


def at_prompt(visit: Visit) -> str:
    query = _as_query(typed_by_user(visit.event.text))
    if not query:
        return ""
    subject, told = subject_of(query), set(visit.seen.told.lines())
    found = visit.call("lookup", query=query, term="long", limit=_CANDIDATES)["results"]
    found = [one for one in found if not _is_own(visit, one, told) and _bears_on(subject, one)]
    chosen = [_entry(one, subject) for one in found[:_MOST_NOTES] if one["id"] not in told]
    return entries.told(visit, {"": [*filter(None, chosen)]})


def _bears_on(subject: set[str], match: Record) -> bool:
    names = [match.get("title") or "", match.get("key") or "", *match.get("tags", ()), *match.get("paths", ())]
    text = " ".join([*names, match["content"][:20_000]])
    needed = 1 + (len(subject) > 3) + (len(subject) > 30) + (len(text) > 2_000)
    return match["why"].get("meaning", 0) >= 0.8 or len(subject & subject_of(text)) >= min(needed, len(subject))


def at_file(visit: Visit) -> str:
    told, path = set(visit.seen.told.lines()), visit.path
    if path is None or f"file {path}" in told:
        return ""
    visit.seen.told.add([f"file {path}"])
    name = PurePosixPath(path).name
    notes = visit.call("lookup", query=path, paths=[path], term="long", limit=_CANDIDATES)["results"]
    notes = [one for one in notes if not _is_own(visit, one, told) and not is_past_work(one) and _concerns(one, path)]
    chosen = [entries.note(one, about=subject_of(name)) for one in notes if one["id"] not in told][:_MOST_NOTES]
    return entries.told(visit, {f"About {path}": [*chosen, *_earlier_work(visit, path, told)]})


def _earlier_work(visit: Visit, path: str, told: set[str]) -> list[Entry]:
    query = _as_query(prompt_in_progress(visit))
    found = visit.call("lookup", query=query, paths=[path], kinds=[EXCHANGE], limit=_FILE_CANDIDATES)["results"]
    for one in found:
        if path in one["paths"] and not _is_own(visit, one, told) and f"session {one['session']}" not in told:
            if one["id"] not in told and (entry := _entry(one, subject_of(PurePosixPath(path).stem))):
                visit.seen.told.add([f"session {one['session']}"])
                return [entry]
            break
    return []


def _as_query(prompt: str) -> str:
    """The words that carry the subject, as written, so that paths and identifiers stay whole."""
    return " ".join(word for word in dict.fromkeys(shortened(prompt, _LONGEST_QUERY).split()) if subject_of(word))


def _is_own(visit: Visit, match: Record, told: set[str]) -> bool:
    """Whether it is bookkeeping, or what the agent itself has just said."""
    is_this_session = match["session"] == visit.event.session or f"own {match['session']}" in told
    return match["kind"] == "session" or (is_past_work(match) and is_this_session)


def _concerns(record: Record, path: str) -> bool:
    """Whether it names the file, or lists a folder that the file is in."""
    listed = [f"/{one.replace(chr(92), '/').removeprefix('./').strip('/')}/" for one in record["paths"]]
    is_listed = any(one in f"/{path}/" or one.endswith(f"/{path}/") for one in listed)
    return is_listed or path in f"{record['title']} {record['content']}"


def _entry(record: Record, about: set[str]) -> Entry | None:
    if not is_past_work(record):
        return entries.note(record, about=about)
    asked, reply = said_in(record)
    outcome = excerpt(reply, _OUTCOME, about=about)
    return entries.past_work(record, asked=asked, outcome=outcome) if outcome else None
