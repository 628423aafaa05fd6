"""The files of a sync folder.

Each store writes one file of its own and only reads the others, so no two stores ever change the same file.
"""

import hashlib
import io
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from memoryd.errors import InvalidInputError, StorageError
from memoryd.schemas.base import shown
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.sync import Problem
from memoryd.system.disk import replacing
from memoryd.system.file_names import safe_name
from memoryd.system.text import UNDECODED, open_text
from memoryd.transfer.sync.lines import Deletion, Line, checked

MOST_BYTES = 512 * 2**20
LONGEST_LINE = 16 * 2**20

_SUFFIX = ".jsonl"
_ANY_FILE = "*.[jJ][sS][oO][nN][lL]"  # some drives change the case of a name
_CONFLICT_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_MOST_PROBLEMS_A_FILE = 5
# One store's file may differ between two branches, and then all the lines of both are right.
# Every store writes these bytes, so they can never change.
_GIT_ATTRIBUTES = b"*.jsonl merge=union\n"


class Contents(NamedTuple):
    items: dict[str, Line | Deletion]
    """By their text."""
    own: set[str]
    others: set[str]


class Folder:
    """One project's part of a sync folder, as it was when this was made."""

    def __init__(self, root: Path, name: str, own_file: str) -> None:
        self._root, self._path, self._own = root, root / name, own_file + _SUFFIX
        self._files: dict[str, bytes] = {}
        self.problems: list[Problem] = []
        require_no_link(self._path)
        for path in sorted(self._path.glob(_ANY_FILE)):
            if not path.name.startswith("._"):  # what macOS leaves beside a file on a shared drive
                self._load(path)

    @property
    def exists(self) -> bool:
        return self._path.is_dir()

    @property
    def digest(self) -> str:
        found = hashlib.sha256()
        for name, content in sorted(self._files.items()):
            found.update(os.fsencode(f"{name}/{len(content)}/"))
            found.update(content)
        return found.hexdigest()

    def contents(self, known: Mapping[str, Line], refusal: Callable[[Line], str | None]) -> Contents:
        """A line with the text of one in `known` needs no checking. `refusal` says why a line must stay out."""
        found = Contents({}, set(), set())
        for name, content in self._files.items():
            problems: list[tuple[int, str]] = []
            for number, raw in enumerate(open_text(io.BytesIO(content)), 1):
                if not (text := raw.strip().removeprefix("\ufeff")):
                    continue
                item = known.get(text) or found.items.get(text) or _parsed(text)
                if reason := item if isinstance(item, str) else isinstance(item, Line) and refusal(item):
                    problems.append((number, reason))
                elif not isinstance(item, str):
                    found.items[item.text] = item
                    (found.own if name == self._own else found.others).add(item.text)
            self._note(name, problems)
        return found

    def replace_own(self, texts: Iterable[str]) -> None:
        """In memory, until `save`. Sorted, so that the same lines always give the same file."""
        self._files[self._own] = "".join(f"{text}\n" for text in sorted(texts)).encode()
        if not self._files[self._own]:
            del self._files[self._own]

    def save(self) -> None:
        """The project's part is made even with nothing to share, since the hooks sync only one that is there."""
        path, content = self._path / self._own, self._files.get(self._own, b"")
        try:
            if self.exists and (path.read_bytes() if path.exists() else b"") == content:
                return
            self._path.mkdir(parents=True, exist_ok=True)
            if not os.path.lexists(attributes := self._path / ".gitattributes"):
                attributes.write_bytes(_GIT_ATTRIBUTES)
            if not (content or path.exists()):
                return
            with replacing(path, private=False) as file:
                file.write(content)
        except OSError as error:
            raise StorageError(
                f"Cannot write {path}: {error.strerror}. Nothing is lost; sync again once it can be."
            ) from error

    def remove_own(self) -> None:
        path = self._path / self._own
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot delete {path}: {error.strerror}. It is no longer kept up to date.") from error

    def _load(self, path: Path) -> None:
        try:
            if path.is_symlink() or not path.is_file():
                reason = "It is a link or a folder, so it is not read."
            elif path.stat().st_size > MOST_BYTES:
                reason = f"It is over {MOST_BYTES // 2**20} MB, so it is not read."
            else:
                self._files[path.name] = path.read_bytes()
                return
        except OSError as error:
            reason = f"It cannot be read: {error.strerror}."
        if path.name == self._own:
            raise StorageError(f"{path} is this store's own file. {reason} Move it away, and sync again.")
        self.problems.append(Problem(file=self._shown(path.name), reason=reason))

    def _note(self, name: str, problems: list[tuple[int, str]]) -> None:
        file = self._shown(name)
        self.problems += [Problem(file=file, line=line, reason=why) for line, why in problems[:_MOST_PROBLEMS_A_FILE]]
        if more := problems[_MOST_PROBLEMS_A_FILE:]:
            self.problems.append(Problem(file=file, line=more[0][0], reason=f"{len(more)} more lines are left out."))

    def _shown(self, name: str) -> str:
        return f"{shown(self._path.name)}/{shown(name)}"


def projects_in(root: Path) -> list[str]:
    """The names of the folders that hold a project's files."""
    return sorted({path.parent.name for path in root.glob(f"*/{_ANY_FILE}") if path.parent.name.isprintable()})


def name_for(project: str, present: Collection[str]) -> str:
    """`Acme/Shop` and `acme/shop` share a folder. The package `shop:api` has `shop+api`."""
    return project if project in present else "+".join(map(safe_name, project.casefold().split(":", 1)))


def alike(name: str, present: Iterable[str]) -> list[str]:
    """Those that could be this project under another name: neither `global`, nor another package."""
    return [one for one in present if one != GLOBAL and one.partition("+")[2] == name.partition("+")[2]]


def is_a_projects_part(path: Path) -> bool:
    with suppress(OSError):
        attributes = path / ".gitattributes"
        is_marked = attributes.is_file() and attributes.read_bytes().split() == _GIT_ATTRIBUTES.split()
        return is_marked and any(path.glob(_ANY_FILE)) and not projects_in(path)
    return False


def require_no_link(path: Path) -> None:
    """A cloned repository could point one at any folder of this machine."""
    if path.is_symlink():
        raise InvalidInputError.at(str(path), "is a link; sync the folder that it leads to, if that is what you mean")


def _parsed(text: str) -> Line | Deletion | str:
    """Or else what is wrong with it."""
    if text.startswith(_CONFLICT_MARKERS):
        return "It is a conflict marker. The lines on both sides are read."
    if UNDECODED.search(text):
        return "It is not UTF-8 text."
    if len(text) > LONGEST_LINE:
        return f"It is over {LONGEST_LINE // 2**20} MB."
    try:
        return checked(json.loads(text))
    except (ValueError, RecursionError):
        return "It is cut short or damaged."
    except InvalidInputError as error:
        return f"It is not a record ({error.detail})."
