"""Names of users, projects and kinds as names of folders."""

import hashlib
import re

_PLAIN = re.compile(r"[a-z0-9_]([a-z0-9_.-]*[a-z0-9_-])?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def safe_name(name: str) -> str:
    """A folder name that is valid everywhere, and distinct even where case and Unicode form are ignored."""
    if _PLAIN.fullmatch(name) and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    readable = re.sub(r"[^a-z0-9_]+", "-", name.lower()).strip("-")[:40]
    return f"{readable or 'x'}~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
