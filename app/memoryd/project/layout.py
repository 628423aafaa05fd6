"""Where project files go, and how a file says which record it was made from."""

import hashlib
import json
import re

RUNS = "syntheticMemory"
NOTES = ".ralph/memory"
SUMMARY = "summary.json"
RUN = "agent_run.json"

_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*]|^[. ]+|[. ]+$')
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d) *(\..*)?", re.IGNORECASE)
_LONGEST_NAME = 100
_DEEPEST_FEATURE = 5
_SESSION = re.compile(r"^\*\*Session ID\*\*: ([^\r\n]+)", re.MULTILINE)
_MARK = re.compile(r"<!-- memoryd: (\S+) -->\s*\Z")


def file_name(name: str) -> str:
    """A name that any file system accepts: `Q3: Plan` becomes `Q3_ Plan~` and eight digits of a hash."""
    plain = _FORBIDDEN.sub("_", name).encode()[:_LONGEST_NAME].decode(errors="ignore")
    if plain and plain == name and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    return f"{plain.replace('.', '_')}~{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def run_folder(feature: str | None, ticket: str) -> str:
    """A feature nests at its slashes."""
    nested = [part for part in (feature or "").split("/", _DEEPEST_FEATURE - 1) if part] or ["general"]
    return "/".join([RUNS, "features", *map(file_name, nested), file_name(ticket)])


def marked(content: str, owner: str) -> str:
    return f"{content}\n<!-- memoryd: {file_name(owner).replace(' ', '_')} -->\n"


def owner_of(content: str) -> str | None:
    found = _MARK.search(content)
    return found and found[1]


def session_in_note(content: str) -> str | None:
    found = _SESSION.search(content)
    return found and found[1]


def session_in_run(content: str | None) -> str | None:
    try:
        found = json.loads(content or "{}").get("session_id")
    except (ValueError, AttributeError, RecursionError):
        return None
    return found if isinstance(found, str) else None
