"""One turn of a coding session as a record: what was asked, what came of it, and where.

Hooks and the import of transcripts both come through here, so a turn has the same key whichever sees it first.
Nothing else is stored for such a session: it is listed for as long as it has an exchange.
"""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from memoryd.capture.prose import is_trivial, shortened, subject_of
from memoryd.schemas.kinds import EXCHANGE
from memoryd.system.redaction import REDACTED, redact, without_private
from memoryd.system.text import made_storable

LONGEST_PROMPT = 2_000
LONGEST_REPLY = 4_000
MOST_FILES = 100

_ASKED, _REPLY = "Asked: ", "Reply: "
_LONGEST_NAME = 200
_SHORTEST_SECRET = 6
_SHORTEST_NAME_WITH_A_SECRET = 16
# What hosts put into a prompt that the user did not type. Some of it is the output of tools.
_HOST_TAGS = (
    r"<(task-notification|system-reminder|ide_[a-z_]+|hook_context|local-command-[a-z]+|bash-std(?:out|err)"
    r"|environment_context|user_instructions|turn_aborted)(?: [^<>]*)?>(?s:.*?)(?:</\1>|\Z)"
)
# Codex's editor extension puts the open files and the selection before this line.
_AFTER_EDITOR_CONTEXT = "\n## My request for Codex:"
_WORD = re.compile(r"[^\W_]+")


class Turn(NamedTuple):
    host: str
    session: str
    prompt: str
    """As the host gave it. Empty if the agent spoke unasked."""
    reply: str = ""
    """The agent's last message. Empty if it was interrupted."""
    files: Sequence[str] = ()
    """Those edited, each from `path_in`."""
    branch: str | None = None
    commit: str | None = None
    at: str | None = None
    """When the prompt was sent, in ISO 8601. None is now."""


def typed_by_user(prompt: str, *, gap: str = "") -> str:
    """The prompt without what the host added to it, and without its private parts."""
    typed = without_private(re.sub(_HOST_TAGS, "", prompt) if "<" in prompt else prompt, gap=gap).strip()
    return typed.rpartition(_AFTER_EDITOR_CONTEXT)[2].strip()


def kept_text(text: str, limit: int) -> str:
    """Text as it may be stored: without secrets, private parts or blank lines, and within `limit`."""
    # Redacted before it is cut, since half a key no longer looks like one.
    plain = redact(without_private(made_storable(text))).strip()
    return shortened(re.sub(r"\r?\n\s*\n", "\n", plain), limit)


def kept_prompt(prompt: str) -> str:
    return kept_text(typed_by_user(prompt), LONGEST_PROMPT)


def private_marks(prompt: str) -> set[str]:
    """A mark for each word that the prompt holds only in private or as a secret, since the agent may repeat it bare."""
    public = without_private(prompt)
    words = set(_WORD.findall(prompt)) - set(_WORD.findall(public)) if public != prompt else ()
    return {_mark(word) for word in (*words, *_secret_words(public)) if subject_of(word) and word.lower() != "private"}


def _secret_words(text: str) -> set[str]:
    """Only those with a digit, or the password "postgres" would take that word out of every reply."""
    words = {word for word in _WORD.findall(text) if len(word) >= _SHORTEST_SECRET and not word.isalpha()}
    hidden = words - set(_WORD.findall(redact(text))) if words else words
    flagged = set(re.findall(r"\s-([^\W_]+)", text)) if hidden else hidden
    return hidden | {word[1:] for word in hidden & flagged}  # `-pTulip42` begins with its flag


def holds_a_secret(path: str) -> bool:
    """Name by name, since a whole path of short names in mixed case can look like a key."""
    return any(redact(name) != name for name in path.split("/") if len(name) >= _SHORTEST_NAME_WITH_A_SECRET)


def keepable_files(paths: Sequence[str], marks: Collection[str]) -> list[str]:
    """Those with neither a secret nor a private word in their names. A masked name would be of no use."""
    return [path for path in paths if not holds_a_secret(path) and not (marks and _names_any(path, marks))]


def _names_any(path: str, marks: Collection[str]) -> bool:
    """Short words do not count, or one private path would rule out all of `src` and every `.py`."""
    return any(len(word) > 3 and _mark(word) in marks for word in _WORD.findall(path))


def without_echoes(reply: str, marks: Collection[str]) -> str:
    """`marks` are the `private_marks` of the session's prompts so far."""
    if not marks:
        return reply
    # Redacted first, since a key with one part masked no longer looks like one.
    return _WORD.sub(lambda word: REDACTED if _mark(word[0]) in marks else word[0], redact(without_private(reply)))


def _mark(word: str) -> str:
    """Too short to tell which word it was."""
    return f"private {zlib.crc32(word.casefold().encode()) & 0xFFFFF:05x}"


def path_in(root: PurePath, file: str) -> str | None:
    """A file as records name it: from the top of the working tree. None for one outside it."""
    path = root / file
    if not path.is_relative_to(root) or ".." in path.parts or path == root:
        return None
    return made_storable(path.relative_to(root).as_posix())


def exchange_key(turn: Turn, earlier_keys: Sequence[str] = ()) -> str:
    """It follows from the prompt, which a hook and a transcript see alike. A prompt that is repeated gets a number."""
    words = (kept_prompt(turn.prompt) or kept_text(turn.reply, LONGEST_REPLY)).split()
    stem = f"{turn.session[:_LONGEST_NAME]}:{zlib.crc32(' '.join(words).encode()):08x}"
    repeats = sum(key.startswith(stem) for key in earlier_keys)
    return f"{stem}.{repeats + 1}" if repeats else stem


def exchange_fields(turn: Turn, key: str) -> dict[str, Any] | None:
    """The record's fields, but for its user and project. None for a turn that neither said nor changed anything."""
    prompt, reply = kept_prompt(turn.prompt), kept_text(turn.reply, LONGEST_REPLY)
    if not turn.files and is_trivial(prompt, fewest_terms=2) and is_trivial(reply):
        return None
    parts = [label + text for label, text in ((_ASKED, prompt), (_REPLY, reply)) if text]
    fields = {
        "kind": EXCHANGE,
        "key": key,
        "session": turn.session[:_LONGEST_NAME],
        "source": turn.host,
        "content": "\n\n".join(parts) or "Edited files.",
        "paths": list(dict.fromkeys(turn.files))[:MOST_FILES],
        "sha": turn.commit,
        "metadata": {"branch": made_storable(turn.branch)} if turn.branch and turn.branch != "HEAD" else None,
        "created_at": turn.at,
    }
    return {name: value for name, value in fields.items() if value}


def public_turns(turns: Iterable[Turn]) -> Iterator[Turn]:
    """One session's turns, in order, without what their replies and files repeat of secrets and private parts."""
    marks: set[str] = set()
    for turn in turns:
        marks |= private_marks(turn.prompt)
        yield turn._replace(reply=without_echoes(turn.reply, marks), files=keepable_files(turn.files, marks))


def exchanges_of(turns: Sequence[Turn]) -> list[dict[str, Any]]:
    """The records of one session's turns, which must be all of them, in order."""
    keys: list[str] = []
    found = []
    for turn in public_turns(turns):
        keys.append(exchange_key(turn, keys))
        found.append(exchange_fields(turn, keys[-1]))
    return [fields for fields in found if fields]


def asked_and_reply(content: str) -> tuple[str, str]:
    """The two parts of an exchange's content. Text in any other form counts as a reply."""
    if not content.startswith(_ASKED):
        return "", content.removeprefix(_REPLY)
    asked, _, reply = content.removeprefix(_ASKED).partition("\n\n")
    return asked, reply.removeprefix(_REPLY)
