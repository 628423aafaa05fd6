"""Where the hooks keep what they know of each session. The hooks write these files, and upkeep erases them."""

import re
import zlib
from pathlib import Path

SUFFIXES = (".ids", ".turn", ".given", ".keys", ".files", ".folder", ".off", ".sync", ".warned")

_PLAIN_ID = re.compile("[0-9a-f-]{36}")


def folder_in(state_dir: Path) -> Path:
    return state_dir / "hooks"


def sync_mark_in(state_dir: Path) -> Path:
    """An empty file that the first sync makes. Without it, the hooks need not ask whether a project is synced."""
    return state_dir / "sync_in_use"


def project_names_in(state_dir: Path, user: str) -> Path:
    """Which name each of a user's repositories was given. Commands share it with the hooks."""
    return state_dir / "project-names" / f"{zlib.crc32(user.encode(errors='replace')):08x}.json"


def stem_of(session: str) -> str:
    if _PLAIN_ID.fullmatch(session):
        return session
    import hashlib  # it loads OpenSSL, and Claude Code's ids are safe as file names without it

    return hashlib.sha256(session.encode()).hexdigest()[:32]
