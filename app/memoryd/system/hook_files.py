"""Where the hooks keep what they know of each session. The hooks write these files, and upkeep erases them."""

import re
from pathlib import Path

SUFFIXES = (".ids", ".turn", ".keys", ".files", ".folder", ".off", ".warned")

_PLAIN_ID = re.compile("[0-9a-f-]{36}")


def folder_in(state_dir: Path) -> Path:
    return state_dir / "hooks"


def stem_of(session: str) -> str:
    if _PLAIN_ID.fullmatch(session):
        return session
    import hashlib  # it loads OpenSSL, and Claude Code's ids are safe as file names without it

    return hashlib.sha256(session.encode()).hexdigest()[:32]
