"""What makes two records duplicates. Text that is only similar never does."""

import hashlib
import json
import unicodedata

import regex

from memoryd.schemas.kinds import MESSAGE
from memoryd.schemas.records import Record, ScopedFields, same_json

# Here a repeat is a second event: another "yes" in a chat, another iteration with the same summary.
REPEATABLE_KINDS = frozenset({MESSAGE, "scratch", "task", "session", "iteration", "phase", "handoff", "run"})


_MANY_MARKS = regex.compile(r"\p{M}{30}")


def normalised_text(record: Record | ScopedFields) -> tuple[str, str]:
    return normalised(record.title or ""), normalised(record.content)


def normalised(text: str) -> str:
    return " ".join(_composed(text).split())


def _composed(text: str) -> str:
    """NFC and not NFKC, which would make x² and x2 one fact."""
    # Normalising a run of combining marks takes quadratic time. A joiner, as in UAX #15, ends the run.
    return text if text.isascii() else unicodedata.normalize("NFC", _MANY_MARKS.sub("\\g<0>\u034f", text))


def is_the_same_text(one: Record, other: Record) -> bool:
    """Turns with no text are compared by their metadata, which holds the tool call."""
    text = normalised_text(one)
    return text == normalised_text(other) and (any(text) or same_json(one.metadata, other.metadata))


def dedup_key(record: Record | ScopedFields) -> bytes | None:
    """None for a record that the dedup window does not apply to."""
    if record.key is not None or (record.fingerprint is None and record.kind in REPEATABLE_KINDS):
        return None
    identity = [record.user, record.project, record.kind, record.fingerprint, record.sha, record.pr_number]
    if record.fingerprint is None:
        identity += normalised_text(record)
    return hashlib.blake2b(json.dumps(identity).encode(), digest_size=16).digest()


def is_said_twice(one: Record, other: Record) -> bool:
    """Whether the two are one statement, stored as a note and as a fact: the kinds that REST and MCP default to."""
    return (
        (one.kind, other.kind) in (("note", "fact"), ("fact", "note"))
        and len(one.content.split()) == len(other.content.split())  # far quicker than the last test
        and all(getattr(one, name) == getattr(other, name) for name in ("project", "fingerprint", "sha", "pr_number"))
        and (one.key == other.key or None in (one.key, other.key))
        and normalised_text(one) == normalised_text(other)
    )


def is_rewritten(before: Record, after: Record) -> bool:
    """Whether a change frees the record's dedup key."""
    return dedup_key(before) != dedup_key(after) or normalised_text(before) != normalised_text(after)
