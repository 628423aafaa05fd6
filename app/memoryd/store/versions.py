"""A version of a record as it is stored: the record's JSON, followed by the fields that only files show.

Those say where the version came from, or were written by a later release. They are no part of a reply.
"""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from memoryd.errors import TooLargeError
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import MAX_LINE, PROVENANCE
from memoryd.system.json_text import compact_json

_LARGEST = MAX_LINE - 2**10  # a line adds its `format_version`


class Version(NamedTuple):
    record: Record
    extra: Mapping[str, Any]

    @property
    def unknown(self) -> dict[str, Any]:
        """The fields of a later release."""
        return {name: value for name, value in self.extra.items() if name not in PROVENANCE}

    @property
    def name(self) -> str:
        """How `parents` names it. Two stores may each have made a version 2."""
        origin = self.extra.get("origin")
        return f"{self.record.version}@{origin}" if origin else str(self.record.version)

    def to_json(self) -> str:
        body = self.record.to_json()
        return f"{body[:-1]},{compact_json(dict(sorted(self.extra.items())))[1:]}" if self.extra else body


def extra_in(body: str) -> dict[str, Any]:
    return {name: value for name, value in json.loads(body).items() if name not in Record.model_fields}


def made_here(record: Record, origin: str, parent: Version | None = None) -> Version:
    """A new version. It inherits the fields that this release does not know."""
    inherited = {"parents": [parent.name], **parent.unknown} if parent else {}
    return Version(record, {"origin": origin, **inherited})


def require_importable(body: str) -> None:
    """No field but `metadata` is large enough to fail this."""
    # In a file, each of three line breaks takes six characters.
    if 6 * len(body) > _LARGEST and len(body) + 5 * sum(map(body.count, "\x85\u2028\u2029")) > _LARGEST:
        raise TooLargeError(
            f"A record may hold {MAX_LINE // 2**20} MB of JSON, so that its export can be imported. Store less in "
            "metadata."
        )
