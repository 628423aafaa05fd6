"""What the hooks keep: each turn as an exchange, the user's standing instructions, and the handoff.

A turn arrives in pieces: the prompt, each edit, then the reply. They wait in a file of the session's, and become
one record when the turn ends.
"""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from memoryd.agents.hooks import given, handoff
from memoryd.agents.hooks.seen import LineFile, iso_time
from memoryd.agents.hooks.visit import Visit
from memoryd.capture.exchanges import (
    Turn,
    exchange_fields,
    exchange_key,
    keepable_files,
    kept_prompt,
    private_marks,
    without_echoes,
)
from memoryd.capture.given import GIVEN
from memoryd.capture.prose import is_trivial
from memoryd.errors import StorageError

MOST_PREFERENCES = 200

_LONGEST_NOTICE = 120
_NO_PROJECT = "nothing is kept from this session, because it is in no project. Start the agent in a repository."


def respect_exceptions(visit: Visit) -> None:
    """Whatever the agent says after it has seen an excepted project may be about that project."""
    if (name := visit.excepted_project_in_use()) and not visit.seen.off.lines():
        is_news = not visit.is_turned_off or visit.seen.folder.lines()  # it was not started there
        visit.seen.off.add(["off"])
        visit.seen.turn.clear()
        visit.seen.given.clear()
        if is_news:
            visit.notices.append(f"nothing more is kept from this session, because capture is off for {name}.")


def begin_turn(visit: Visit) -> None:
    interrupted = _take_turn(visit)  # such a turn has had no Stop
    visit.seen.keys.add(private_marks(visit.event.text))
    # Without a project yet, the turn may still edit a file in a repository below this folder.
    if visit.install.capture and not visit.is_turned_off and (prompt := kept_prompt(visit.event.text)):
        from memoryd.capture.remarks import tags_for  # only a prompt needs the model

        key = exchange_key(Turn(visit.install.host, visit.event.session, prompt), visit.seen.keys.lines())
        visit.seen.keys.add([key])
        _note(visit, prompt=prompt, key=key, tags=tags_for(visit.event.text))
    if interrupted and visit.captures:
        _store_own(visit, interrupted, "")


def note_edit(visit: Visit) -> None:
    if visit.captures and visit.path and keepable_files([visit.path], _marks(visit)):
        _note(visit, file=visit.path)
        visit.seen.files.add([visit.path])


def prompt_in_progress(visit: Visit) -> str:
    return str(_pieces(visit.seen.turn).get("prompt", ""))


def turns_so_far(visit: Visit) -> int:
    """With the one in progress. Always 0 without capture."""
    return sum(line.startswith(f"{visit.event.session}:") for line in visit.seen.keys.lines())


def end_turn(visit: Visit, reply: str = "") -> None:
    pieces = _take_turn(visit)
    if not (pieces or reply):
        return
    if visit.captures:
        mark = f"reply {zlib.crc32(reply.encode()):08x}"
        if pieces or mark not in visit.seen.keys.lines():  # or else this is the same Stop again
            _store_own(visit, pieces | (_whereabouts(visit) if reply else {}), _public(visit, reply))
            visit.seen.keys.add([mark])
        if visit.event.name == "Stop":  # the user would not see the notice at the session's end
            _keep_preferences(visit, pieces.get("instructions", ()))
    elif visit.install.capture and not visit.is_turned_off and not is_trivial(reply):
        with suppress(OSError, StorageError):
            visit.notices += [_NO_PROJECT] * visit.seen.claim_warning()


def keep_abandoned_turns(visit: Visit) -> None:
    """An agent that is killed ends no turn. If it still runs, its reply will complete the same record."""
    for turn_file, given_file in visit.seen.other_turns() if visit.captures else ():
        pieces = _pieces(turn_file)
        if pieces.get("scope") == [visit.user, visit.project.name] and "key" in pieces and not pieces["stored"]:
            at = turn_file.written_at()
            _store(visit, pieces | {"at": at and iso_time(at)}, "", given_file)
            turn_file.add([json.dumps({"stored": True})])


def keep_instructions(visit: Visit) -> None:
    if not visit.install.capture or visit.is_turned_off:
        return
    from memoryd.capture.preferences import instructions_in

    instructions = instructions_in(visit.event.text)
    if visit.has_project:
        _keep_preferences(visit, instructions)
    elif instructions:  # they wait for the end of the turn, by when it may have entered a repository
        _note(visit, instructions=instructions)


def _keep_preferences(visit: Visit, instructions: Sequence[str]) -> None:
    for words in instructions:
        from memoryd.capture.instructions import replaces  # most turns end without needing it

        standing = visit.call("list", kinds=["preference"], limit=MOST_PREFERENCES)["records"]
        if same := [one["id"] for one in standing if one["content"].casefold() == words.casefold()]:
            visit.seen.told.add(same)
            continue
        replaced = [one["id"] for one in standing if replaces(words, one["content"])]
        added = visit.call(
            "add",
            kind="preference",
            content=words,
            author="user",
            session=visit.event.session,
            source=visit.install.host,
            relations=[{"type": "supersedes", "to": one} for one in replaced],
            dedup=False,  # the user may be going back to what they said this morning
        )
        if added["added"]:
            visit.seen.told.add([added["id"]])
            visit.notices.append(_notice(visit, words, added["id"], replaces_another=bool(replaced)))


def keep_reply(visit: Visit) -> None:
    """Without the consent to keep prompts, a session leaves only its handoff."""
    if not is_trivial(visit.event.text) and visit.may_write:
        stored = visit.call("list", kinds=["handoff"], key=visit.event.session, include_global=False)["records"]
        _save_handoff(
            visit, handoff.with_reply(stored[0]["content"] if stored else "", _public(visit, visit.event.text))
        )


def keep_summary(visit: Visit) -> None:
    if not is_trivial(visit.event.text) and visit.may_write:
        _save_handoff(visit, handoff.from_summary(_public(visit, visit.event.text)))


def _public(visit: Visit, reply: str) -> str:
    return without_echoes(reply, _marks(visit))


def _marks(visit: Visit) -> set[str]:
    return {line for line in visit.seen.keys.lines() if line.startswith("private ")}


def _save_handoff(visit: Visit, content: str) -> None:
    session = visit.event.session
    visit.call("upsert", kind="handoff", key=session, session=session, source=visit.install.host, content=content)


def _notice(visit: Visit, words: str, record_id: str, *, replaces_another: bool) -> str:
    line = " ".join(words.split())
    shown = line if len(line) <= _LONGEST_NOTICE else line[:_LONGEST_NOTICE] + "…"
    instead = " in place of an earlier instruction" if replaces_another else ""
    return f'remembered "{shown}" for {visit.project.name}{instead}. To undo: memoryd delete {record_id}'


def _whereabouts(visit: Visit) -> dict[str, Any]:
    return {
        "scope": [visit.user, visit.project.name],
        "host": visit.install.host,
        "session": visit.event.session,
        "branch": visit.checkout.branch,
        "commit": visit.checkout.commit,
    }


def _note(visit: Visit, **piece: Any) -> None:
    visit.seen.turn.add([json.dumps({**_whereabouts(visit), **piece, "stored": False})])


def _take_turn(visit: Visit) -> dict[str, Any]:
    """The file is emptied even if storing then fails, or the next reply would be taken for this turn's."""
    pieces = _pieces(visit.seen.turn)
    visit.seen.turn.clear()
    return pieces


def _pieces(turn_file: LineFile) -> dict[str, Any]:
    """The latest value of each, and all the edits."""
    pieces: dict[str, Any] = {}
    for line in turn_file.lines():
        with suppress(ValueError):  # a line that a full disk cut short
            piece = json.loads(line)
            pieces |= piece | ({"edits": [*pieces.get("edits", ()), piece]} if "file" in piece else {})
    return pieces if "session" in pieces else {}


def _store_own(visit: Visit, pieces: dict[str, Any], reply: str) -> None:
    """What was given in a turn that is not worth keeping stays in the agent's context, and goes with the next."""
    if _store(visit, pieces, reply, visit.seen.given):
        visit.seen.given.clear()


def _store(visit: Visit, pieces: dict[str, Any], reply: str, given_file: LineFile) -> bool:
    # In a folder of repositories a turn may edit several, and a path means something only in its own.
    files = [edit["file"] for edit in pieces.get("edits", ()) if edit["scope"] == [visit.user, visit.project.name]]
    noted = {name: pieces[name] for name in Turn._fields if name in pieces}
    turn = Turn(**{"prompt": ""} | noted)._replace(reply=reply, files=files)
    if fields := exchange_fields(turn, pieces.get("key") or exchange_key(turn, visit.seen.keys.lines())):
        if entries := given.waiting(given_file):
            fields["metadata"] = fields.get("metadata", {}) | {GIVEN: entries}
        visit.call("upsert", **fields, tags=pieces.get("tags", []))
    return bool(fields)
