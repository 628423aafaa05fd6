"""The text of a session's handoff: the last reply, the summary of the last compaction, then the replies before.

Context cuts a long handoff from its end, hence the order. Blank lines separate the parts, and no part holds one.
"""

from memoryd.capture.exchanges import kept_text

_LAST, _SUMMARY, _EARLIER = "Last reply: ", "Summary: ", "Earlier reply: "
_EARLIER_REPLIES = 2
_LONGEST_REPLY = 1_500
_LONGEST_SUMMARY = 6_000


def with_reply(handoff: str, reply: str) -> str:
    last = _LAST + kept_text(reply, _LONGEST_REPLY)
    parts = [part for part in handoff.split("\n\n") if part and part != last]
    replies = [part for part in parts if part.startswith((_LAST, _EARLIER))]
    earlier = [_EARLIER + part.partition(": ")[2] for part in replies[:_EARLIER_REPLIES]]
    return "\n\n".join([last, *(part for part in parts if part not in replies), *earlier])


def from_summary(summary: str) -> str:
    """A summary covers all that came before it, so it replaces the whole handoff."""
    # The model may think aloud in <analysis> before it writes the summary proper.
    proper = summary.partition("</analysis>")[2].strip() or summary.strip()
    return _SUMMARY + kept_text(proper.removeprefix("<summary>").removesuffix("</summary>"), _LONGEST_SUMMARY)


def latest_part(handoff: str) -> str:
    return handoff.partition("\n\n")[0].removeprefix(_LAST).removeprefix(_SUMMARY)
