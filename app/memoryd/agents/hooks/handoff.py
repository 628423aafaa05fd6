"""The text of a session's handoff: the last reply, the summary of the last compaction, then the replies before.

Context cuts a long handoff from its end, hence the order. Blank lines separate the parts, and no part holds one.
"""

import re

from memoryd.agents.hooks.relevance import shortened, subject_of
from memoryd.system.redaction import redact

_LAST, _SUMMARY, _EARLIER = "Last reply: ", "Summary: ", "Earlier reply: "
_EARLIER_REPLIES = 2
_LONGEST_REPLY = 1_500
_LONGEST_SUMMARY = 6_000
_FEWEST_TERMS = 3


def is_trivial(text: str) -> bool:
    return len(subject_of(shortened(text, _LONGEST_REPLY))) < _FEWEST_TERMS


def with_reply(handoff: str, reply: str) -> str:
    last = _LAST + _part(reply, _LONGEST_REPLY)
    parts = [part for part in handoff.split("\n\n") if part and part != last]
    replies = [part for part in parts if part.startswith((_LAST, _EARLIER))]
    earlier = [_EARLIER + part.partition(": ")[2] for part in replies[:_EARLIER_REPLIES]]
    return "\n\n".join([last, *(part for part in parts if part not in replies), *earlier])


def from_summary(summary: str) -> str:
    """A summary covers all that came before it, so it replaces the whole handoff."""
    # The model may think aloud in <analysis> before it writes the summary proper.
    proper = summary.partition("</analysis>")[2].strip() or summary.strip()
    return _SUMMARY + _part(proper.removeprefix("<summary>").removesuffix("</summary>"), _LONGEST_SUMMARY)


def _part(text: str, limit: int) -> str:
    # Redacted before it is cut, since half a key no longer looks like one.
    return shortened(re.sub(r"\r?\n\s*\n", "\n", redact(text).strip()), limit)
