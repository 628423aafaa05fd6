"""What is brought up during a session: at a prompt, and when a file is first read or edited. Usually nothing.

A note was saved to be found, so a fair match is enough. Past work is plentiful and wordy, and has to earn more.
"""

import math
import re
import zlib
from collections.abc import Set
from pathlib import PurePosixPath
from typing import Any

from memoryd.agents.hooks import entries
from memoryd.agents.hooks.entries import TRUNKS, Entry, branch_of, is_past_work, said_in
from memoryd.agents.hooks.keeping import prompt_in_progress, turns_so_far
from memoryd.agents.hooks.visit import Record, Visit
from memoryd.capture.excerpts import excerpt
from memoryd.capture.exchanges import typed_by_user
from memoryd.capture.prose import shortened, subject_of, topic_of
from memoryd.schemas.kinds import EXCHANGE

# The least `strength` of a match: for a note, for past work, and for past work on the very file.
_FOR_A_NOTE, _FOR_PAST_WORK, _ON_THE_FILE = 0.4, 0.7, 0.5
_FIRST_TURNS = 2
"""In these the agent is still finding its way, and a file's history helps whatever the request says."""
_BEST_MATCHES = 5
_SHARE_OF_FILES = 0.25
_CORE_FILES = 3
"""The first files that a session edits are what it is about. Later ones mostly follow from those."""
_FULL_TOPIC = 4  # terms
_NEW_TOPIC = 6
"""In the middle of a conversation, a prompt of fewer terms refers to what was just said."""
_LOOKS_BACK = r"(?i)\b(?:(?:why|when|how|what|where) (?:did|was|were)|did (?:we|you|i)|last (?:time|week)|remember)\b"

_MOST_NOTES = 3
_MOST_WORK_IN_A_TURN = 2
_OUTCOME = 400  # characters of a reply
_LONGEST_QUERY = 2_000
_CANDIDATES = 30


def at_prompt(visit: Visit) -> str:
    prompt = typed_by_user(visit.event.text)
    query = _as_query(prompt)
    if not query:
        return ""
    told, topic = set(visit.seen.told.lines()), topic_of(query)
    found = _lookup(visit, query=query, term="long", min_strength=_FOR_A_NOTE, limit=_MOST_NOTES * 3)
    # The best are chosen before the told are dropped, or asking again would bring ever weaker matches.
    notes = [entries.note(one, about=topic) for one in filter(_is_note, found)][:_MOST_NOTES]
    chosen = [*notes, *_work_on_the_prompt(visit, prompt, told)]
    return entries.told(visit, {"": [entry for entry in chosen if entry.record["id"] not in told]})


def at_file(visit: Visit) -> str:
    told, path = set(visit.seen.told.lines()), visit.path
    # Not by name, since a name may hold a private word.
    if path is None or (mark := f"file {zlib.crc32(path.encode(errors='replace')):08x}") in told:
        return ""
    visit.seen.told.add([mark])
    found = _lookup(visit, query=path, paths=[path], term="long", limit=_CANDIDATES)
    notes = [one for one in found if _is_note(one) and _concerns(one, path) and one["id"] not in told]
    chosen = [entries.note(one, about=_name_of(path)) for one in notes[:_MOST_NOTES]]
    # An agent that explores reads dozens of files in a turn.
    quota = f"turn {turns_so_far(visit)}"
    if visit.seen.told.lines().count(quota) < _MOST_WORK_IN_A_TURN and (entry := _work_on_the_file(visit, path, told)):
        visit.seen.told.add([quota, f"session {entry.record['session']}"])
        chosen.append(entry)
    return entries.told(visit, {f"About {path}": chosen})


def _work_on_the_prompt(visit: Visit, prompt: str, told: set[str]) -> list[Entry]:
    query = _as_query(prompt)
    topic, looks_back = topic_of(query), re.search(_LOOKS_BACK, prompt)
    if len(topic) < (1 if looks_back or turns_so_far(visit) <= 1 else _NEW_TOPIC):
        return []
    found = _lookup(visit, query=query, kinds=[EXCHANGE, "handoff"], min_strength=_FOR_PAST_WORK, limit=_BEST_MATCHES)
    others = [one for one in found if not _is_own(visit, one, told)]
    if others != found and not looks_back:  # this session has itself been over the same ground
        return []
    # Two terms in three of a short prompt. A long one shares a few with anything.
    needed = min(math.ceil(len(topic) * 2 / 3), 3 + len(topic) // 12)
    fitting = [entry for one in filter(is_past_work, others) if (entry := _entry(one, topic, needed=needed))]
    answers = [entry for entry in fitting if not _only_asks(entry.record, topic)]
    return [entry for entry in answers or fitting if entry.record["id"] not in told][:1]


def _only_asks(record: Record, topic: set[str]) -> bool:
    """An earlier asking of a question matches it best, and holds the answer at second hand if at all."""
    asked, reply = said_in(record)
    return not record["paths"] and bool(re.search(_LOOKS_BACK, asked) or not topic & subject_of(reply))


def _work_on_the_file(visit: Visit, path: str, told: set[str]) -> Entry | None:
    """Most work on a busy file is about something else, so having edited it is not reason enough."""
    found = _lookup(visit, paths=[path], kinds=[EXCHANGE], limit=_CANDIDATES)
    earlier = [one for one in found if path in one["paths"] and not _is_own(visit, one, told)]
    fresh = [one for one in earlier if f"session {one['session']}" not in told and one["id"] not in told]
    if not fresh:
        return None
    is_early = turns_so_far(visit) <= _FIRST_TURNS
    query = _as_query(_request_in_hand(visit))
    topic = topic_of(query)
    matches = _lookup(visit, query=query, kinds=[EXCHANGE], limit=_CANDIDATES) if len(topic) > 1 else []
    strengths = {one["id"]: one["strength"] for one in matches}
    mine, branch = {path, *visit.seen.files.lines()}, visit.checkout.branch
    is_whole_history = fresh == earlier and len({one["session"] for one in earlier}) == 1

    fresh.sort(
        key=lambda one: (strengths.get(one["id"], 0) + _dwells_on(one, path) / 4, one["created_at"]), reverse=True
    )
    for record in fresh:
        theirs = {file for one in earlier if one["session"] == record["session"] for file in one["paths"]}
        shares_files = len(mine & theirs) >= max(2, _SHARE_OF_FILES * len(mine | theirs))
        is_on_branch, dwells = branch not in TRUNKS and branch_of(record) == branch, _dwells_on(record, path)
        if is_early and (is_on_branch or (dwells and is_whole_history and len(mine) <= _CORE_FILES)):
            needed = 0
        elif dwells and (shares_files or strengths.get(record["id"], 0) >= _ON_THE_FILE):
            needed = min(len(topic) // 2, _FULL_TOPIC)
        else:
            continue
        if entry := _entry(record, topic, also=_name_of(path), needed=needed):
            return entry
    return None


def _dwells_on(record: Record, path: str) -> bool:
    """Rather than having changed it in passing."""
    return len(record["paths"]) <= 2 or PurePosixPath(path).name in record["content"]


def _request_in_hand(visit: Visit) -> str:
    """A prompt such as "yes, do that" takes its subject from the exchange before."""
    prompt = prompt_in_progress(visit)
    if len(topic_of(prompt)) >= _FULL_TOPIC or turns_so_far(visit) < 2:
        return prompt
    before = visit.call("list", kinds=[EXCHANGE], session=visit.event.session, limit=1)["records"]
    return " ".join([prompt, *(part for one in before for part in said_in(one))])


def _lookup(visit: Visit, **fields: Any) -> list[Record]:
    return list(visit.call("lookup", **fields)["results"])


def _as_query(prompt: str) -> str:
    """The words that carry the subject, as written, so that paths and identifiers stay whole."""
    return " ".join(word for word in dict.fromkeys(shortened(prompt, _LONGEST_QUERY).split()) if subject_of(word))


def _name_of(path: str) -> set[str]:
    return subject_of(PurePosixPath(path).stem)


def _is_note(record: Record) -> bool:
    return record["kind"] != "session" and not is_past_work(record)


def _is_own(visit: Visit, record: Record, told: set[str]) -> bool:
    return record["session"] == visit.event.session or f"own {record['session']}" in told


def _concerns(record: Record, path: str) -> bool:
    """Whether it names the file, or lists a folder that the file is in."""
    listed = ["/" + one.replace("\\", "/").removeprefix("./").strip("/") + "/" for one in record["paths"]]
    is_listed = any(one in f"/{path}/" or one.endswith(f"/{path}/") for one in listed)
    return is_listed or path in f"{record['title']} {record['content']}"


def _entry(record: Record, topic: set[str], *, needed: int, also: Set[str] = frozenset()) -> Entry | None:
    """The sentences on the topic, if they show the `needed` number of its terms.

    A long reply may match in a part that is not shown, and then the agent could not tell why it is here.
    """
    asked, reply = said_in(record)
    outcome = excerpt(reply, _OUTCOME, about=topic | also)
    if not outcome:  # a request alone would read as an order
        return None
    entry = entries.past_work(record, asked=asked, outcome=outcome)
    return entry if len(topic & subject_of(entry.text)) >= needed else None
