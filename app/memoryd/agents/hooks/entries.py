"""How the hooks show records: past work as history, and the user's preferences as the user's instructions."""

import os
import re
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memoryd.agents.hooks import handoff
from memoryd.agents.hooks.visit import Record, Visit
from memoryd.capture.excerpts import excerpt, opening_words
from memoryd.capture.exchanges import asked_and_reply
from memoryd.capture.prose import is_trivial
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.names import GLOBAL
from memoryd.system.framing import CLOSE, OPEN, defused, entry_line
from memoryd.system.redaction import redact

INSTRUCTIONS = "<memory>\nThe user's standing instructions. Follow them unless the user now says otherwise.\n"
TRUNKS = (None, "main", "master", "trunk", "develop")
"""Being on one of these says nothing about the work."""

# A version 8 UUID, which only an import gives. A test holds the two together.
_DERIVED_ID = r"\w{8}-\w{4}-8\w{3}-\w{4}-\w{12}"
_LONGEST_ASK = 160
_LONGEST_NOTE = 700
_MOST_FILES_NAMED = 3


class Entry(NamedTuple):
    record: Record
    text: str


def is_past_work(record: Record) -> bool:
    """Whether a hook wrote it, rather than someone who meant it to be remembered."""
    by_a_hook = record["kind"] == "handoff" and record.get("key") == record.get("session") and record.get("source")
    return record["kind"] == EXCHANGE or bool(by_a_hook)


def is_instruction(record: Record) -> bool:
    """Whether it is the user's own word. What an import read in another tool's files may be anybody's."""
    is_from_an_import = re.fullmatch(_DERIVED_ID, record["id"])
    if record.get("synced_from"):
        return False
    return record["kind"] == "preference" and (record.get("author") == "user" or not is_from_an_import)


def said_in(record: Record) -> tuple[str, str]:
    """What was asked and what came of it, as far as they may be quoted."""
    if record["kind"] != EXCHANGE:
        return "", handoff.latest_part(record["content"])
    asked, reply = asked_and_reply(record["content"])
    request = _without_instructions(asked)
    # The reply to a bare instruction only says it again.
    is_bare = request != asked and is_trivial(request, fewest_terms=2)
    return ("", reply if record["paths"] else "") if is_bare else (request, reply)


@lru_cache(maxsize=256)
def _without_instructions(asked: str) -> str:
    """An instruction is a record of its own. Quoted as history too, it would outlive being undone or replaced."""
    from memoryd.capture.preferences import instructions_in  # most runs of a hook quote nothing

    for words in instructions_in(asked):
        asked = " ".join(asked.split()).replace(" ".join(words.split()), "").strip()
    return asked


def branch_of(record: Record) -> str | None:
    branch = record["metadata"].get("branch")
    return branch if isinstance(branch, str) else None


def past_work(
    record: Record, *, asked: str, outcome: str, files: Sequence[str] = (), with_branch: bool = True
) -> Entry:
    """In the past tense and in quotation marks, so that an old request does not read as a new one."""
    branch = branch_of(record) if with_branch else None
    parts = ["" if branch in TRUNKS else f"On {branch}."]
    if not is_trivial(asked, fewest_terms=2 if outcome else 1):
        parts.append(f'The user had asked: "{opening_words(asked, _LONGEST_ASK)}"')
    if outcome:
        parts.append(f'The agent reported: "{outcome}"')
    if files:
        more = len(files) - _MOST_FILES_NAMED
        parts.append(f"Edited: {', '.join(files[:_MOST_FILES_NAMED])}" + (f" and {more} more" if more > 0 else ""))
    return Entry(record, " ".join(filter(None, parts)))


def note(record: Record, *, about: Set[str] = frozenset()) -> Entry:
    """A record that was saved on purpose, whole if it is short."""
    content = redact(record["content"]).strip()  # before it is cut, since half a key no longer looks like one
    if len(content) > _LONGEST_NOTE:
        content = excerpt(content, _LONGEST_NOTE, about=about) or opening_words(content, _LONGEST_NOTE)
    text = ": ".join(filter(None, (opening_words(record.get("title") or "", _LONGEST_ASK), content)))
    if is_instruction(record):
        return Entry(record, text)
    sharer = record.get("synced_from") and f"shared by {record['synced_from']}"
    details = ", ".join(filter(None, (record.get("key"), record.get("status"), sharer)))
    return Entry(record, f"{record['kind']} ({details}): {text}" if details else f"{record['kind']}: {text}")


def told(visit: Visit, sections: Mapping[str, Sequence[Entry]]) -> str:
    """The text for these entries, which count as told from now on. A section with no title has no heading."""
    entries = [entry for some in sections.values() for entry in some]
    visit.seen.told.add(entry.record["id"] for entry in entries)
    visit.given |= {entry.record["id"]: entry.record for entry in entries}
    instructions = "".join(_line(visit, entry) for entry in entries if is_instruction(entry.record))
    data = ""
    for title, some in sections.items():
        if lines := "".join(_line(visit, entry) for entry in some if not is_instruction(entry.record)):
            data += f"## {defused(' '.join(title.split()))}\n{lines}" if title else lines
    blocks = [opening + body + CLOSE for opening, body in ((INSTRUCTIONS, instructions), (OPEN, data)) if body]
    return "\n".join(blocks)


def outdated_mark(visit: Visit, record: Record) -> str:
    """For a record of this project that names files which are no longer there."""
    gone = gone_files(visit, record)
    # A piece of work touches many files, and some are always renamed later.
    if not gone or (is_past_work(record) and len(gone) * 2 < len(record["paths"])):
        return ""
    named = defused(" ".join(", ".join(gone[:_MOST_FILES_NAMED]).split()))
    return f"(possibly outdated: {named} no longer {'exists' if len(gone) == 1 else 'exist'}) "


def gone_files(visit: Visit, record: Record) -> list[str]:
    is_own = record["project"] != GLOBAL or visit.project.name == GLOBAL  # a renamed project has several names
    if not record["paths"] or not is_own or not visit.project.root:
        return []
    return [path for path in record["paths"] if _is_gone(visit.checkout.root, path)]


def _is_gone(root: Path, path: str) -> bool:
    """Patterns and addresses are not files, and a line number is no part of a name."""
    plain = re.sub(r"(?::\d+)+$", "", path.strip().replace("\\", "/"))
    return not re.search(r"[*?]|://|^//|^~", plain) and not os.path.lexists(root / plain)


def _line(visit: Visit, entry: Entry) -> str:
    record = entry.record
    date = record["created_at" if record["kind"] == EXCHANGE else "updated_at"][:10]
    return entry_line(" ".join(record["id"].split()), date, redact(outdated_mark(visit, record) + entry.text))
