"""The status of a decision or a note, as people write it."""

import re
from itertools import takewhile

SUPERSEDED = "superseded"
RETIRED = (SUPERSEDED, "deprecated", "obsolete", "rejected", "withdrawn", "retired", "archived", "deleted")
"""What has one of these no longer holds."""

_KNOWN = (*RETIRED, "accepted", "approved", "proposed", "draft")
_STRUCK_OUT = re.compile(r"~~[^~]*~~")
_CLAUSE_END = re.compile(r"[,;(\u2013\u2014\u2192]|\. | - |->")
_IN_PART = re.compile(r"\b(?:in part|partly|partial(?:ly)?)\b", re.IGNORECASE)
# The word must lead to a successor or a date, or stand alone: "Deleted 3 files" is no status.
_STATUS = re.compile(
    rf"""[\W\d_]*+(?:
        (super[sc]ee?ded|replaced|deprecated)[\W_]{{1,3}}by(?![a-z])(.*)
        | (super[sc]ee?ded|{"|".join(_KNOWN)})[\W_]*+(?:$|\d+[/.-]\d|(?:on|as\ of|since|in\ favou?r)\ )
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD = re.compile(r"[^\W_]+")
_NOTHING = ("", "0", "false", "no", "n", "na", "nan", "nil", "null", "unknown", "tba", "todo", "00010101t000000z")
_OPENS_A_NOTHING = ("none", "nothing", "not", "tbd")


def is_a_placeholder(text: str) -> bool:
    """What people, spreadsheets and programs write for "not set": a dash, `#N/A`, `None yet`, or Go's zero time."""
    words = _WORD.findall(text[:200].partition("(")[0].casefold() or text[:200].casefold())
    return "".join(words) in _NOTHING or (words[0] in _OPENS_A_NOTHING and len(words) <= 4)


def is_retired(status: object) -> bool:
    return isinstance(status, str) and status_in(status) in RETIRED


def status_in(text: str) -> str | None:
    """The known status that a text gives. People add a new one after the old, so a retired one wins."""
    words = [
        (said[1] or said[3]).lower()
        for line in _STRUCK_OUT.sub("", text).split("\n")
        if not _IN_PART.search(line)  # what is superseded only in part still holds
        for said in takewhile(bool, map(_STATUS.match, _CLAUSE_END.split(line)))
        if said and not (said[1] and is_a_placeholder(said[2]))
    ]
    found = [word if word in _KNOWN else SUPERSEDED for word in words]
    return next((one for one in found if one in RETIRED), found[-1] if found else None)
