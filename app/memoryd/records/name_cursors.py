"""Cursors for the pages that go by name: users, and projects."""

import base64

from memoryd.errors import InvalidInputError
from memoryd.schemas.users import UserName


def cursor_after(*names: str) -> str:
    """Each name ends with a line break, which none can hold, so a cursor that was cut short is refused."""
    return base64.urlsafe_b64encode("".join(f"{name}\n" for name in names).encode()).decode().rstrip("=")


def names_in(cursor: str | None, *, count: int) -> list[str]:
    """Without a cursor, names that come before all others."""
    if cursor is None:
        return [""] * count
    try:
        *names, rest = base64.b64decode(cursor + "=" * (-len(cursor) % 4), b"-_", validate=True).decode().split("\n")
        if len(names) == count and not rest:
            return [UserName(user=name).user for name in names]
    except ValueError:
        pass
    raise InvalidInputError.at("cursor", "is not a next_cursor from an earlier page")
