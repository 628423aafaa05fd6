"""The kinds that memoryd gives a meaning to, and the other ways in which people spell them."""

from collections.abc import Iterable

MESSAGE = "message"
EXCHANGE = "exchange"
KEPT_KINDS = (
    *("decision", "fact", "learning", "preference", "rule", "task"),
    *("proposal", "roadmap", "entity", "document", "phase", "run"),
)
KNOWN_KINDS = frozenset(
    (*KEPT_KINDS, "note", "pattern", "research", MESSAGE, "exchange", "scratch", "session", "iteration", "handoff")
)


def plain_kind(kind: str) -> str:
    """`Rule` is `rule`. A kind of the caller's own stays as it is."""
    return plain if (plain := kind.strip().lower()) in KNOWN_KINDS else kind


def other_spellings(kinds: Iterable[str]) -> list[str]:
    """How else an import, or an earlier release, is likely to have stored the known ones among these kinds."""
    known = sorted(KNOWN_KINDS.intersection(map(plain_kind, kinds)))
    return [spelling for kind in known for spelling in (kind.title(), kind.upper(), f"{kind} ", f"{kind.title()} ")]
