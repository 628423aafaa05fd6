"""From a reader's fields to a valid entry, without dropping any of them."""

import re
from itertools import pairwise
from typing import Any

from memoryd.errors import InvalidInputError
from memoryd.formats import loose, times
from memoryd.schemas.transfer import Entry

_TIMES = {"created_at", "updated_at", "verified_at", "expires_at", "archived_at"}
# Guessing at one of these would store something else, somewhere else or at another time.
_ESSENTIAL = {"content", "user", "project", "metadata", *_TIMES}


def validated(fields: dict[str, Any]) -> Entry:
    try:
        entry = Entry.parse(fields)
    except InvalidInputError as error:
        misfits = {re.split(r"[.\[]", fault["field"])[0] for fault in error.errors}
        respelled = {name: times.respelled(fields[name]) for name in misfits & _TIMES & fields.keys()}
        if any(one is not fields[name] and one != fields[name] for name, one in respelled.items()):
            return validated(fields | respelled)
        if (
            "format_version" in fields
            or misfits & _ESSENTIAL
            or not misfits <= fields.keys() & Entry.model_fields.keys()
        ):
            raise
        # Another tool's `status` or `source` need not look like ours.
        kept = {name: value for name, value in fields.items() if name not in misfits}
        return validated(loose.record(rest={name: fields[name] for name in sorted(misfits)}, **kept))
    if any(earlier.version >= later.version for earlier, later in pairwise([*entry.history, entry])):
        raise InvalidInputError.at("history", "must hold versions in rising order, all below the record's own")
    return entry
