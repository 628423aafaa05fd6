"""Warnings about names that are accepted as sent, but are probably not what was meant."""

from difflib import get_close_matches
from functools import lru_cache

from memoryd.records.lifetimes import Policy
from memoryd.schemas.base import shown
from memoryd.schemas.kinds import KEPT_KINDS, KNOWN_KINDS, plain_kind
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import NewRecord

_ONE_LETTER_OFF = 0.85


def in_record(new: NewRecord, policy: Policy) -> list[str] | None:
    found = in_scope(new.user, new.project)
    if new.kind not in policy.lifetimes and (meant := _kept_kind_like(new.kind)):
        found.append(f'The kind "{shown(new.kind)}" is not "{meant}", and does not get its lifetime.')
    return found or None


def in_scope(user: str, project: str) -> list[str]:
    meant_project = GLOBAL if project.strip().lower() == GLOBAL else project.strip()
    return [
        f'The {field} "{shown(sent)}" is not "{shown(meant)}": names are compared exactly, so each has its own records.'
        for field, sent, meant in (("user", user, user.strip()), ("project", project, meant_project))
        if sent != meant
    ]


@lru_cache(256)
def _kept_kind_like(kind: str) -> str | None:
    if plain_kind(kind) in KNOWN_KINDS:
        return None
    return next(iter(get_close_matches(kind.strip().lower(), KEPT_KINDS, n=1, cutoff=_ONE_LETTER_OFF)), None)
