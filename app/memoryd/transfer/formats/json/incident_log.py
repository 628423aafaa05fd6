"""booty's incident log."""

from collections.abc import Iterator
from typing import Any

from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.entries import Item
from memoryd.transfer.formats.field_values import Fields
from memoryd.transfer.formats.json import base
from memoryd.transfer.formats.json.base import Dialect, take_text, word
from memoryd.transfer.formats.json.unwrap import TEXT_FIELDS

_TYPES = ("incident", "governor_hold", "deploy_failure", "security_block", "verifier_cluster", "revert")
_KINDS = {field_values.spelling(name): name for name in _TYPES}


def _is_typical(fields: Fields) -> bool:
    if base.token(fields.peek("type")) in _KINDS:
        return not fields.has("kind")
    if fields.has("kind") or fields.has("content") or not (fields.has("summary") or fields.has("title")):
        return False
    return fields.has("repo") or fields.has("fingerprint", "timestamp")


def _convert(number: int, fields: Fields) -> Iterator[Item]:
    named = take_text(fields, "type", "kind")
    kind = _KINDS.get(base.token(named), named or "incident")
    title, content = take_text(fields, "title"), take_text(fields, "summary", *TEXT_FIELDS)
    fingerprint, sha = _fingerprint(fields), take_text(fields, "sha")
    if not (named or title or content or fingerprint or sha):
        return
    yield base.found(
        number,
        fields,
        id=base.own_id("incident", fields.peek("id")),
        kind=kind,
        project=take_text(fields, "repo"),
        title=title or (None if content else " ".join(filter(None, (kind, fingerprint or sha)))),
        content=content,
        fingerprint=fingerprint,
        sha=sha,
        pr_number=fields.take("pr_number"),
        severity=take_text(fields, "severity"),
        links=_links(fields),
    )


def _fingerprint(fields: Fields) -> str | None:
    """Sentry's is a list of parts, which also stays in metadata."""
    parts = fields.peek("fingerprint")
    if not isinstance(parts, list):
        return take_text(fields, "fingerprint")
    return ":".join(filter(None, map(word, parts))) or None


def _links(fields: Fields) -> list[dict[str, Any]]:
    """They also stay in metadata if one of them says more than a link can hold."""
    given = [Fields(one if isinstance(one, dict) else {"url": one}) for one in base.listed(fields.peek("links"))]
    links = [{"url": take_text(one, "url"), "type": take_text(one, "type")} for one in given]
    if not any(any(one.rest().values()) for one in given):
        fields.take("links")
    return [link for link in links if link["url"]]


FORMAT = Dialect("incident-log", _is_typical, _convert, ("records", "incidents")).format
