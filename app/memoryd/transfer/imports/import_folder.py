"""Which files of a folder hold memory, and the name that each is imported under.

A path here may be a `ListedPath`, which is on no disk, so ask things of it by its methods.
"""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from memoryd.errors import InvalidInputError, MemorydError
from memoryd.schemas.transfer import Import, named_after
from memoryd.system.disk import open_to_read
from memoryd.transfer.export_folder import INDEX, is_index
from memoryd.transfer.formats.detection import format_of
from memoryd.transfer.formats.entries import Format, Passage
from memoryd.transfer.formats.json.synthetic_memory import ticket_document
from memoryd.transfer.formats.source import Source

KNOWN_PLACES = (
    "memory-bank",
    "memory_bank",
    ".memory-bank",
    "docs/memory-bank",
    "cline_docs",
    ".clinerules/memory-bank",
    ".roo/memory-bank",
    ".kilocode/rules/memory-bank",
    ".claude/memory",
    ".claude/agent-memory",
    ".claude/projects/*/memory",
    ".ralph/memory",
    ".ralph/agent/memories.md",
    ".agent/memories.md",
    "syntheticMemory",
    ".beads/issues.jsonl",
    ".beads/beads.jsonl",
    ".aim",
    ".serena/memories",
    ".engram",
)
# Any folder of notes may have these, so they do not make it a project's root.
_COMMON_PLACES = (
    "memory",
    "adr",
    *(f"{docs}/{name}" for docs in ("doc", "docs") for name in ("adr", "adrs", "decisions", "architecture/decisions")),
)
_LOADED_BY_HOSTS = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md")
_RULES_OF_HOSTS = (".claude/CLAUDE.md", ".claude/rules", ".cursor/rules", ".github/copilot-instructions.md")
_ON_REQUEST = "coding agents load it themselves; name it to import it"
_CODE = (".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".cpp", ".h")

_SIGNS_OF_CODE = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod", "pom.xml", "Makefile")
MARKDOWN = (".md", ".markdown", ".mdc")
_SUFFIXES = (".jsonl", ".ndjson", ".json", *MARKDOWN, ".toon", ".csv", ".tsv")
_SESSION_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RUN_FILES = ("summary.json", "agent_run.json")


class Input(NamedTuple):
    path: Path
    name: str
    """Part of the identity of entries that have none of their own."""
    folder: str | None = None

    def open(self, encoding: str | None) -> IO[bytes]:
        """A run's folder is joined into one file."""
        return io.BytesIO(ticket_document(self.path, encoding)) if self.path.is_dir() else open_to_read(self.path)

    @contextmanager
    def previewed(self, options: Import) -> Iterator[tuple[Format, Source]]:
        """For a look at it before the import, within the same limits."""
        with self.open(options.encoding) as file:
            source = Source(file, self.name, options.encoding, is_trusted=not options.is_confined)
            yield format_of(source, options.format), source

    def passages(self, options: Import) -> list[Passage]:
        with suppress(MemorydError), self.previewed(options) as (reader, source):  # the import reports what is wrong
            return [item for item in reader.read(source) if isinstance(item, Passage)]
        return []


class Unread(NamedTuple):
    path: Path
    reason: str


def inputs_at(path: Path) -> list[Input | Unread]:
    if not path.exists():
        raise InvalidInputError.at(str(path), "does not exist")
    if not path.is_dir():
        return [Input(path, **named_after(path))]
    found = list(_walk(path, within=path.resolve()))
    if not any(isinstance(one, Input) for one in found):
        raise InvalidInputError.at(str(path), _why_nothing(path, found))
    return found


def places_in_project(folder: Path) -> list[Path] | None:
    """The known memory in a project's root, or in a tool's own folder such as `.beads`. None for any other folder."""
    own = f"{folder.resolve().name}/"
    within = [place.removeprefix(own) for place in KNOWN_PLACES if own.startswith(".") and place.startswith(own)]
    if _is_memory(folder):
        return None
    places = [found for place in (*KNOWN_PLACES, *within) for found in sorted(folder.glob(place))]
    if not places and not any((folder / sign).exists() for sign in (".git", *_SIGNS_OF_CODE)):
        return None
    places += [one for place in _COMMON_PLACES if (one := folder / place).is_dir() and not _is_code(one)]
    return [*dict.fromkeys(places), *folder.glob("MEMORY.md"), *folder.glob("memory.jsonl")]


def _is_code(folder: Path) -> bool:
    suffixes = [one.suffix for one in folder.glob("*")]
    return sum(one in _CODE for one in suffixes) >= max(suffixes.count(".md"), 1)


def _is_memory(folder: Path) -> bool:
    """Memory may be a repository of its own."""
    if any((folder / sign).exists() for sign in _SIGNS_OF_CODE):
        return False
    if (folder / "MEMORY.md").exists() and all(
        one.suffix == ".md" or one.name.startswith(".git") for one in folder.iterdir()
    ):
        return True
    marked = any((folder / name).exists() for name in ("GOVERNANCE.toon", "index.toon", ".store.json", ".obsidian"))
    return marked or folder.resolve().name in (*KNOWN_PLACES, *_COMMON_PLACES) or is_index(folder / INDEX)


def _walk(path: Path, *, within: Path) -> Iterator[Input | Unread]:
    # A cloned repository's links must not bring in files from elsewhere on this machine.
    if isinstance(path, Path) and not Path(os.path.realpath(path)).is_relative_to(within):
        yield Unread(path, "a link leads out of the folder; name it to import it")
    elif path.is_dir():
        try:
            children: list[Path | Input | Unread] = list(_children(path))
        except OSError as error:
            children = [Unread(path, error.strerror or "it cannot be listed")]
        for child in children:
            if isinstance(child, Input | Unread):
                yield child
            elif child.name in _LOADED_BY_HOSTS:
                yield Unread(child, _ON_REQUEST)
            elif child.is_symlink() and child.is_dir():
                yield Unread(child, "it is a link to a folder; name it to import it")
            else:
                yield from _walk(child, within=within)
    elif not path.is_file() or not path.name.lower().removesuffix(".gz").endswith(_SUFFIXES):
        yield Unread(path, "it is not a file with a known ending; name it to import it")
    elif not is_index(path):
        yield Input(path, **named_after(path))


def _children(folder: Path) -> Iterator[Path | Input | Unread]:
    yield from (Unread(folder / one, _ON_REQUEST) for one in _RULES_OF_HOSTS if (folder / one).exists())
    if (folder / "files" / ".store.json").is_file():  # a state folder, whose other files hold keys and copies
        yield folder / "files"
    elif folder.resolve().name == ".engram":
        yield from _of_engram(folder)
    elif (places := places_in_project(folder)) is not None:
        yield from (folder / one for one in _LOADED_BY_HOSTS if (folder / one).exists())
        yield from places
    else:
        # Sorted, memory-archived.jsonl comes before memory.jsonl: the older records first.
        children = sorted(
            one for one in folder.iterdir() if not one.name.startswith(".") and one.name != "node_modules"
        )
        children = [one for one in children if not _belongs_to_a_transcript(one)]
        if _is_run(folder, {one.name for one in children}):
            yield Input(folder, **named_after(folder.resolve()))
            children = [one for one in children if one.is_dir() and one.name != "runs"]
        yield from children


def _of_engram(folder: Path) -> Iterator[Path | Unread]:
    """A project's holds `chunks/*.jsonl.gz` and a list of them, and the one at home a database."""
    for one in sorted(folder.iterdir()):
        if one.name == "engram.db":
            yield Unread(one, "it is engram's database; run `engram export`, and import that file")
        elif not one.name.startswith((".", "engram.db")) and one.name not in ("manifest.json", "config.json"):
            yield one


def _belongs_to_a_transcript(path: Path) -> bool:
    """Beside its transcripts, Claude Code keeps an index, and for each a folder of tool output and subagents' work."""
    if not path.is_dir():
        return path.name == "sessions-index.json"
    signs = (
        path.with_name(f"{path.name}.jsonl").is_file(),
        _SESSION_ID.fullmatch(path.name) is not None,
        (path / "tool-results").is_dir() or (path / "subagents").is_dir(),
    )
    return sum(signs) >= 2


def _is_run(folder: Path, names: set[str]) -> bool:
    return _RUN_FILES[1] in names or (_RUN_FILES[0] in names and "features" in folder.resolve().parts)


def _why_nothing(folder: Path, found: list[Input | Unread]) -> str:
    unread = "".join(f"; {one.path} is not read: {one.reason}" for one in found[:3] if isinstance(one, Unread))
    if places_in_project(folder) is not None:
        return (
            "is a project's root, and has no memory in the known places "
            f"({', '.join((*KNOWN_PLACES, *_COMMON_PLACES))}); "
            f"name the files or folders to import{unread}"
        )
    aside = sorted(folder.absolute().parent.glob("files-set-aside-*"))
    return f"holds no {', '.join(_SUFFIXES)} file{unread}" + "".join(
        f"; earlier files were moved to {one}" for one in aside
    )
