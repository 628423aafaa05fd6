"""What may pass between a store and a folder."""

from collections.abc import Collection
from typing import NamedTuple

from memoryd.records.core import fields_without_secrets
from memoryd.schemas.kinds import EXCHANGE, MESSAGE, plain_kind
from memoryd.schemas.records import SESSION_KIND, Record
from memoryd.schemas.sync import Private
from memoryd.system.redaction import redact
from memoryd.transfer.sync.lines import Fields, Line, fields_of

_PRIVATE_KINDS: dict[str, Private] = {
    MESSAGE: "messages",
    "scratch": "scratch",
    **dict.fromkeys((EXCHANGE, SESSION_KIND, "iteration", "handoff", "phase", "run"), "sessions"),
}


class Sharing(NamedTuple):
    include: Collection[str]

    @property
    def kinds_left_out(self) -> list[str]:
        return [kind for kind, group in _PRIVATE_KINDS.items() if group not in self.include]

    def allows(self, fields: Fields) -> bool:
        return (group := _private_group(fields)) is None or group in self.include

    def refusal(self, line: Line) -> str | None:
        if self.allows(line.fields):
            return None
        return f"It is left out, because this store does not include {_private_group(line.fields)} from this folder."


def outgoing(record: Record) -> Fields:
    """Redacted whatever the store's own setting is. A key with a secret is left off: redacted, two might be equal."""
    fields = fields_without_secrets(fields_of(record))
    return {name: value for name, value in fields.items() if name != "key" or redact(value) == value}


class Outgoing:
    """`outgoing`, remembered for the length of one sync, since redacting takes longer than all the rest."""

    def __init__(self) -> None:
        self._known: dict[str, Fields] = {}

    def __call__(self, record: Record) -> Fields:
        if (body := record.to_json()) not in self._known:
            self._known[body] = outgoing(record)
        return self._known[body]


def steers_agents(fields: Fields) -> bool:
    """Such a record is put before an agent without being asked for."""
    return bool(fields.get("pinned")) or plain_kind(fields["kind"]) in ("rule", "preference")


def _private_group(fields: Fields) -> Private | None:
    kind = plain_kind(fields["kind"])
    is_from_a_prompt = kind == "preference" and fields.get("author") == "user" and "session" in fields
    return "preferences" if is_from_a_prompt else _PRIVATE_KINDS.get(kind)
