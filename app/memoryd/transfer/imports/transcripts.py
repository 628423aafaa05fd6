"""The turns of a transcript as the records that the hooks would have kept, less those that the store has already.

A key does not settle that. A fork repeats its original's turns under another session, and hooks that were installed
in mid-session number a repeated prompt differently. So each turn is paired with at most one stored exchange.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any, NamedTuple

from memoryd.capture.exchanges import Turn, exchange_fields, exchange_key, path_in, public_turns
from memoryd.capture.instructions import replaces
from memoryd.capture.preferences import instructions_in
from memoryd.capture.remarks import tags_for
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.names import GLOBAL, MAX_NAME
from memoryd.schemas.records import SUPERSEDES, Record
from memoryd.store import rows, scans, scopes
from memoryd.store.rows import Stored
from memoryd.store.transaction import Reading
from memoryd.system.clock import from_micros
from memoryd.transfer.formats.entries import Found, Transcript
from memoryd.transfer.imports.documents import AlreadyHere
from memoryd.transfer.imports.identity import derived_id
from memoryd.transfer.imports.transcript_projects import as_path

_PREFERENCE = "preference"

Fields = dict[str, Any]


class _Preference(NamedTuple):
    id: str
    words: str
    at: datetime
    imported: bool = True


def identified(
    tx: Reading, scope: tuple[str, str], transcript: Transcript, root: str | None
) -> Iterator[Found | AlreadyHere]:
    top, folder = as_path(root or transcript.folder), as_path(transcript.folder)
    placed = (
        turn._replace(files=[path for file in turn.files if (path := path_in(top, str(folder / file)))])
        for _, turn in transcript.turns
    )
    turns = list(public_turns(placed))
    first_keys = [exchange_key(turn) for turn in turns]
    exchanges = {at: fields for at, turn in enumerate(turns) if (fields := exchange_fields(turn, first_keys[at]))}
    stored = _with_the_same_prompts(tx, scope, first_keys)
    pairs = _paired(exchanges, stored)
    taken = {str(one.record.key) for same in stored.values() for one in same}
    preferences = _Preferences(tx, scope)
    for at, (number, turn) in enumerate(transcript.turns):
        if at not in pairs:
            # Only from a new turn, so that a preference which the user has deleted does not come back.
            yield from (Found(number, {"project": scope[1], **fields}) for fields in preferences.from_turn(turn))
        if at in pairs and not _has_grown(exchanges[at], pairs[at]):
            yield AlreadyHere()
        elif at in exchanges:
            key = pairs[at].record.key if at in pairs else _take_key(first_keys[at], taken)
            yield Found(number, {"project": scope[1], **exchanges[at], "key": key, "tags": tags_for(turn.prompt)})


def _prompt_hash(key: str) -> str:
    return key.rpartition(":")[2].partition(".")[0]


def _with_the_same_prompts(tx: Reading, scope: tuple[str, str], keys: list[str]) -> dict[str, list[Stored]]:
    """Archived ones too, oldest first."""
    wanted = set(map(_prompt_hash, keys))
    held = scans.keys_of_kind(tx, scopes.find(tx, *scope), EXCHANGE)
    found = rows.by_seqs(tx, [seq for seq, key in held if key and _prompt_hash(key) in wanted])
    by_prompt = defaultdict(list)
    for one in sorted(found.values(), key=lambda one: (one.record.created_at, one.seq)):
        by_prompt[_prompt_hash(str(one.record.key))].append(one)
    return by_prompt


def _is_a_copy(fields: Fields, record: Record) -> bool:
    """A hook's record has the time of the reply, and some forks give their copies a new time."""
    at = fields.get("created_at")
    return fields["content"] == record.content or (at is not None and datetime.fromisoformat(at) == record.created_at)


def _is_of_its_session(fields: Fields, record: Record) -> bool:
    return bool(fields["session"] == record.session)


def _paired(exchanges: dict[int, Fields], stored: dict[str, list[Stored]]) -> dict[int, Stored]:
    """The surest pairs are made first."""
    tests: tuple[tuple[Callable[[Fields, Record], bool], ...], ...] = (
        (_is_of_its_session, _is_a_copy),
        (_is_a_copy,),
        (_is_of_its_session,),
    )
    free = {prompt: list(same) for prompt, same in stored.items()}
    pairs: dict[int, Stored] = {}
    for required in tests:
        for at, fields in exchanges.items():
            candidates = [] if at in pairs else free.get(_prompt_hash(fields["key"]), [])
            for place, one in enumerate(candidates):
                if all(test(fields, one.record) for test in required):
                    pairs[at] = candidates.pop(place)
                    break
    return pairs


def _has_grown(fields: Fields, stored: Stored) -> bool:
    """Whether an earlier import caught this turn under way. What a hook or a person wrote is left as it is."""
    record = stored.record
    is_different = (fields["content"], fields.get("paths", [])) != (record.content, record.paths)
    return stored.imported and _is_of_its_session(fields, record) and is_different


def _take_key(first: str, taken: set[str]) -> str:
    """Numbered as a hook numbers a repeated prompt."""
    key, repeats = first, 1
    while key in taken:
        repeats += 1
        key = f"{first}.{repeats}"
    taken.add(key)
    return key


class _Preferences:
    """Transcripts arrive in any order, so it is an instruction's time that decides what it replaces."""

    def __init__(self, tx: Reading, scope: tuple[str, str]) -> None:
        user, project = scope
        self._now = from_micros(tx.now)
        held = (scans.keys_of_kind(tx, scopes.find(tx, user, one), _PREFERENCE) for one in {project, GLOBAL})
        stored = rows.by_seqs(tx, [seq for keys in held for seq, _ in keys]).values()
        self._all = [
            _Preference(one.record.id, one.record.content, one.record.created_at, one.imported) for one in stored
        ]
        self._replaced = {to.to for one in stored for to in one.record.relations if to.type == SUPERSEDES}

    def from_turn(self, turn: Turn) -> Iterator[Fields]:
        at = datetime.fromisoformat(turn.at) if turn.at else self._now
        for words in instructions_in(turn.prompt):
            if any(self._makes_needless(one, words, at) for one in self._all):
                continue
            current = (one for one in self._all if one.id not in self._replaced and one.at <= at)
            replaced = [one.id for one in current if replaces(words, one.words)]
            own_id = f"instruction:{derived_id(('', ''), json.dumps([turn.at, words]))}"
            self._all.append(_Preference(own_id, words, at))
            self._replaced.update(replaced)
            yield {
                "id": own_id,
                "kind": _PREFERENCE,
                "content": words,
                "author": "user",
                "session": turn.session[:MAX_NAME],
                "source": turn.host,
                "created_at": at.isoformat(),
                "relations": [{"type": SUPERSEDES, "to": one} for one in replaced],
            }

    def _makes_needless(self, known: _Preference, words: str, at: datetime) -> bool:
        if known.words.casefold() != words.casefold():
            return known.at > at and replaces(known.words, words)
        # Said again later, it is stored again, since a transcript yet to come may contradict it in between.
        return known.at >= at or not (known.imported or known.id in self._replaced)
