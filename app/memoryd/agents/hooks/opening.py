"""What a session starts with: what always holds, where this branch was left, and a line for a few recent sessions."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

from memoryd.agents.hooks import entries
from memoryd.agents.hooks.entries import TRUNKS, Entry, branch_of, is_past_work, said_in
from memoryd.agents.hooks.keeping import MOST_PREFERENCES
from memoryd.agents.hooks.seen import iso_time
from memoryd.agents.hooks.visit import Record, Visit
from memoryd.capture.excerpts import excerpt, has_open_ends
from memoryd.capture.prose import is_trivial, topic_of
from memoryd.errors import MemorydError
from memoryd.schemas.kinds import EXCHANGE
from memoryd.system.redaction import redact

# Claude Code shows only a preview of more than 10,000 characters, and counts an emoji as two.
_MOST_CHARACTERS = 8_000
_MOST_TOKENS = 2_000
_CHARACTERS_FOR_INSTRUCTIONS = 4_300
_LEAST_FOR_PINS_AND_RULES = 1_800
_WHERE_LEFT, _ONE_LINE = 600, 200  # characters of a reply

_RECENT_SESSIONS = 3
_RECENT_NOTES = 5
_EXCHANGES_READ = 60
_NOTES_READ = 50
_MOST_READ_SINGLY = 10
_MOST_IDS = 1_000
_TRANSCRIPT_BYTES = 16 * 2**20

_Session = list[Record]
"""Its exchanges, or else its handoff. The newest first."""


def at_start(visit: Visit) -> str:
    seen = visit.seen
    continues = visit.event.text in ("resume", "fork")
    since = seen.told.written_at() if continues else None
    # Cleared here and not at PostCompact, which may come after this and would forget what it has just injected.
    if not continues:
        seen.told.clear()
    elif since is None and not _inherit(visit):
        _compose(visit, with_work=True, since=None)  # it has what any session starts with, so that counts as told
        return ""
    return _compose(visit, with_work=not continues and visit.event.text != "compact", since=since)


def for_subagent(visit: Visit) -> str:
    standing = visit.call("list", kinds=["preference", "rule"], include_stale=False, limit=MOST_PREFERENCES)["records"]
    return entries.told(visit, {"Rules": _within(standing, _MOST_CHARACTERS // 2)})


def _compose(visit: Visit, *, with_work: bool, since: float | None) -> str:
    told = visit.seen.told.lines()
    preferences = visit.call("list", kinds=["preference"], include_stale=False, limit=MOST_PREFERENCES)["records"]
    untold = [one for one in preferences if one["id"] not in told]
    instructions = entries.told(visit, {"": _within(untold, _CHARACTERS_FOR_INSTRUCTIONS)})
    recent = _newest(visit, kinds=[EXCHANGE, "handoff"])
    has_exchanges = any(one["kind"] == EXCHANGE for one in recent)
    work = entries.told(visit, _past_work(visit, recent)) if has_exchanges and with_work else ""

    shown_here = [*preferences, *filter(is_past_work, recent if has_exchanges else ())]
    room = max(_MOST_CHARACTERS - len((instructions + work).encode("utf-16-le")) // 2, _LEAST_FOR_PINS_AND_RULES)
    request: dict[str, Any] = {
        "current_session": visit.event.session,
        "exclude_ids": [*(one for one in told if " " not in one), *(one["id"] for one in shown_here)][-_MOST_IDS:],
        "max_chars": room,
        "budget_tokens": _MOST_TOKENS * room // _MOST_CHARACTERS,
    }
    if visit.install.capture:  # the other hooks bring the rest when it is needed
        request["limit"] = _RECENT_NOTES
    if since:
        request["since"] = iso_time(since)
    context = visit.call("context", **request)
    visit.seen.told.add(context["record_ids"])
    visit.given |= dict.fromkeys(context["record_ids"])
    return "\n".join(filter(None, (instructions, _redacted(_marked(visit, context)), work)))


def _within(records: list[Record], room: int) -> list[Entry]:
    """Pinned ones, then the newest, as far as they fit."""
    chosen = []
    for entry in map(entries.note, sorted(records, key=lambda one: not one["pinned"])):
        size = len(entry.text.encode("utf-16-le")) // 2 + len(entry.record["id"]) + len("- [ 2026-01-01] \n")
        if size <= room:
            chosen.append(entry)
            room -= size
    return chosen


def _marked(visit: Visit, context: dict[str, Any]) -> str:
    """The context's text, with a mark on each record whose files are gone."""
    text, ids = str(context["text"]), context["record_ids"]
    if not (ids and visit.project.root):
        return text
    with suppress(MemorydError):  # the marks are not worth losing the context for
        known = {one["id"]: one for one in visit.call("list", term="long", limit=_NOTES_READ)["records"]}
        older = [one for one in ids if one not in known][:_MOST_READ_SINGLY]
        for record in [*(known[one] for one in ids if one in known), *map(visit.record, older)]:
            visit.given[record["id"]] = record
            if mark := entries.outdated_mark(visit, record):
                start = re.search(rf"(?m)^- \[{re.escape(record['id'])} \S+\] ", text)
                text = text[: start.end()] + mark + text[start.end() :] if start else text
    return text


def _redacted(context: str) -> str:
    """Entry by entry, or a private key with no end would take the rest of the frame with it."""
    return "\n".join(map(redact, re.split(r"\n(?!  \| )", context)))


def _newest(visit: Visit, **filters: Any) -> list[Record]:
    return list(visit.call("list", include_global=False, limit=_EXCHANGES_READ, **filters)["records"])


def _past_work(visit: Visit, recent: list[Record]) -> dict[str, list[Entry]]:
    branch = visit.checkout.branch
    on_branch = _newest(visit, kinds=[EXCHANGE], metadata={"branch": branch}) if branch else recent
    here = _sessions(visit, on_branch)
    # Chores since then do not hide a piece of work. Where all look like chores, the weightiest stands for the rest.
    left = next(filter(_is_work, here), None) or max(here, key=_weight, default=[])
    # On a trunk one job follows another, and a finished one says nothing of the next.
    is_ongoing = bool(left) and (branch not in TRUNKS or _is_unfinished(left))
    entries_here = _where_left(left) if is_ongoing else []
    if branch not in TRUNKS:  # all that was done on a feature branch is one piece of work
        entries_here += [_one_line(one, with_branch=False) for one in here if one is not left][:1]
    shown = {record["session"] for record in (*left, *(entry.record for entry in entries_here))}
    others = [one for one in _sessions(visit, recent) if one[0]["session"] not in shown]
    close = [left] if left and not is_ongoing else _named_by(branch, others)
    # The very last session is worth a line whatever it was.
    lines = _lines(chain(others[:1], close, filter(_is_work, others)))
    return {
        f"Where {branch or 'the work'} was left": entries_here,
        "Other recent sessions" if entries_here else "Recent sessions": lines,
    }


def _lines(sessions: Iterable[_Session]) -> list[Entry]:
    """For the first few, and for a feature branch no more than one."""
    chosen: dict[str, _Session] = {}
    for session in sessions:
        branch = branch_of(session[0])
        chosen.setdefault(session[0]["session"] if branch in TRUNKS else branch, session)
        if len(chosen) == _RECENT_SESSIONS:
            break
    return list(map(_one_line, chosen.values()))


def _named_by(branch: str | None, sessions: list[_Session]) -> Iterator[_Session]:
    """Work often begins elsewhere, and gets a branch that is named after it only when it is committed."""
    name = topic_of((branch or "").rpartition("/")[2])
    return (one for one in sessions if len(name) > 1 and len(name & topic_of(_one_line(one).text)) > 1)


def _weight(session: _Session) -> tuple[bool, int]:
    return bool(session[0]["paths"]), len(session[0]["content"])


def _sessions(visit: Visit, records: list[Record]) -> list[_Session]:
    sessions: dict[str | None, _Session] = {}
    for record in sorted(filter(is_past_work, records), key=lambda one: one["kind"] != EXCHANGE):
        session = sessions.setdefault(record["session"], [])
        if record["kind"] == EXCHANGE or not session:
            session.append(record)
    sessions.pop(visit.event.session, None)
    quotable = [one for one in sessions.values() if any(map(_is_quotable, one))]
    return sorted(quotable, key=lambda session: session[0]["created_at"][:19], reverse=True)


def _is_quotable(record: Record) -> bool:
    return bool(record["paths"]) or any(said_in(record))


def _is_work(session: _Session) -> bool:
    """A chore is one request, settled in one reply that changed little."""
    return len(session) > 1 or len(session[0]["paths"]) > 2 or _is_unfinished(session)


def _is_unfinished(session: _Session) -> bool:
    last = _ending(session)
    reply = said_in(last)[1]
    return has_open_ends(reply) if reply else bool(last["paths"])


def _ending(session: _Session) -> Record:
    """A last "commit this" says nothing of the work."""
    return next((one for one in session if not _is_aside(one)), None) or next(filter(_is_quotable, session))


def _where_left(session: _Session) -> list[Entry]:
    """How it began, and how it ended."""
    last = _ending(session)
    asked, reply = said_in(last)
    outcome = excerpt(reply, _WHERE_LEFT, with_to_dos=True)
    ending = entries.past_work(last, asked=asked, outcome=outcome, files=_files_of(session), with_branch=False)
    if not reply:
        ending = ending._replace(text=f"{ending.text} (interrupted before it replied)")
    first = _first_request(session)
    return [ending] if session.index(first) <= session.index(last) else [_one_line([first], with_branch=False), ending]


def _is_aside(record: Record) -> bool:
    asked, reply = said_in(record)
    return not record["paths"] and not has_open_ends(reply) and (is_trivial(asked) or not excerpt(reply, _WHERE_LEFT))


def _one_line(session: _Session, *, with_branch: bool = True) -> Entry:
    first = _first_request(session)
    asked, reply = said_in(first)
    return entries.past_work(first, asked=asked, outcome=excerpt(reply, _ONE_LINE), with_branch=with_branch)


def _first_request(session: _Session) -> Record:
    """The first that has a subject and an answer, or else a subject."""

    def tells(record: Record) -> tuple[bool, bool]:
        asked, reply = said_in(record)
        return len(topic_of(asked)) > 1, bool(reply)

    in_order = session[::-1]
    return next((one for one in in_order if all(tells(one))), None) or max(in_order, key=tells)


def _files_of(session: _Session) -> list[str]:
    return list(dict.fromkeys(path for record in session for path in record["paths"]))


def _inherit(visit: Visit) -> bool:
    """A fork has a new id, so only its transcript says what it was told and whose past it shares."""
    try:
        with Path(visit.event.transcript).open("rb") as file:
            file.seek(max(file.seek(0, 2) - _TRANSCRIPT_BYTES, 0))
            text = file.read().decode(errors="replace").rpartition('"compact_boundary"')[2]
    except (OSError, ValueError):
        return False
    ids = re.findall(r"- \[([\w-]{1,100}) \d{4}-\d\d-\d\d\] ", text)
    sessions = re.findall(r'"sessionId": ?"([\w-]{1,100})"', text)
    visit.seen.told.add(dict.fromkeys([*ids, *(f"own {one}" for one in sessions)]))
    return bool(text)
