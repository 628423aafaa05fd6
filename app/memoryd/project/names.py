"""Which name each repository was given, remembered in the state folder.

A repository is known by its remote or, if it has none, by its folder. When it is first seen, or its remote has changed,
it takes the first of its possible names that has memory and that no unrelated repository holds. It then keeps that
name, so a later run reads one small file and does not ask the store. No record is ever moved.
"""

import json
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from memoryd.errors import ConfigError, InvalidInputError, StorageError
from memoryd.project.detection import (
    Clues,
    Rule,
    as_name,
    clues_at,
    project_of_remote,
    short_name_of_remote,
    valid_name,
    with_ending,
)
from memoryd.project.git_config import bytes_of
from memoryd.schemas.names import GLOBAL
from memoryd.system import hook_files
from memoryd.system.disk import make_private_folder, replacing

_REMOTE, _FOLDER = "remote ", "folder "


class Project(NamedTuple):
    name: str
    rule: Rule
    root: Path | None
    """The main repository's or the project's folder."""
    shared_name: str
    """What a new clone on another machine would be called."""
    aliases: frozenset[str]
    """Every name that the user may know it by, including that of a package's repository."""


class _Folder(NamedTuple):
    """What was last seen in a folder."""

    stamp: str
    identity: str
    earlier: list[str]
    """The names that it had before."""
    notice: str = ""
    """Until the user has been told."""
    is_doubtful: bool = False
    """The store was empty, and a backup may yet be restored into it."""
    is_chosen: bool = False
    """The user gave it its name, and needs no more advice."""


class _Register(NamedTuple):
    names: dict[str, str]
    """By identity. Several share a name when one remote has followed another."""
    folders: dict[str, _Folder]


class ProjectNames:
    """For one user. `listing` is the verb `projects` for that user, and gives its REST reply."""

    def __init__(self, state_dir: Path, user: str, listing: Callable[..., Mapping[str, Any]]) -> None:
        self._path = hook_files.project_names_in(state_dir, user)
        self._listing = listing

    def detect(self, cwd: Path, *, given: str | None = None, also_known: Iterable[str] = ()) -> Project:
        """`also_known` names projects that are about to be stored."""
        return self._project(clues_at(cwd, given=given, known=lambda: [*self.stored, *also_known]))

    def of_repository(self, cwd: Path) -> Project:
        """For a folder that is only passed through: it is given no name, and the store is not asked."""
        clues = clues_at(cwd, given=None, known=lambda: ())
        return _project(clues, self._register.names.get(_identity(clues), clues.name), self._register)

    def of_remote(self, url: str) -> str | None:
        """For a repository that is not on this machine."""
        if not (name := project_of_remote(url)):
            return None
        clues = Clues(name, "git remote", None, short_name_of_remote(url) or name)
        return self._choose(clues, self._register, None)

    def use(self, cwd: Path, name: str) -> Project:
        """Give the repository another name, as the user says."""
        clues = clues_at(cwd, given=None, known=lambda: self.stored)
        if not (identity := _identity(clues)):
            raise InvalidInputError.at("project", "can be chosen only in a repository; elsewhere, set MEMORY_PROJECT")
        if valid_name(name) == GLOBAL:
            raise InvalidInputError.at("project", "must not be global, which every project reads")
        with self._editing() as register:
            register.names.update({one: name for one in (identity, *register.names) if _are_one(one, identity)})
            register.folders[str(clues.root)] = _Folder(clues.stamp, identity, [], is_chosen=True)
        return self._project(clues)

    def take_notice(self, project: Project) -> str:
        """What the user has yet to be told of how the name was chosen. It is given once."""
        folder = self._register.folders.get(root := str(project.root))
        if project.rule == "given" or folder is None or not folder.notice:
            return ""
        with suppress(StorageError), self._editing() as register:
            if root in register.folders:
                register.folders[root] = register.folders[root]._replace(notice="")
        return folder.notice

    def advice(self, cwd: Path) -> str:
        """How things stand now, if the folder has a name that is not its own, or memory under another."""
        clues = clues_at(cwd, given=None, known=lambda: self.stored)
        folder = self._register.folders.get(str(clues.root))
        name = self._register.names.get(_identity(clues))
        if not (name and folder and clues.root) or folder.is_chosen:
            return ""
        # It may have had no remote when it was last used, before any name was remembered.
        by_folder = {clues.root.name} - {GLOBAL, *self._register.names.values()}
        return self._advice(clues, name, [*folder.earlier, *by_folder])

    def overlap(self, names: Collection[str], others: Collection[str]) -> bool:
        """Whether any two lead to one project, in either case. The store is asked only if the names do not say."""
        if not others or {one.casefold() for one in names} & {one.casefold() for one in others}:
            return bool(others)
        return bool({self._renamed.get(one, one) for one in names} & {self._renamed.get(one, one) for one in others})

    def folders_using(self, name: str, *, besides: Path | None) -> list[str]:
        names, folders = self._register
        using = (root for root, one in folders.items() if names.get(one.identity) == name)
        return [root for root in using if Path(root) != besides and Path(root).is_dir()]

    @cached_property
    def stored(self) -> dict[str, str]:
        """Each name that leads to memory, with the present name of its project."""
        reply = self._listing()
        return {one["project"]: one["project"] for one in reply["projects"]} | (reply.get("renamed") or {})

    @cached_property
    def _renamed(self) -> Mapping[str, str]:
        return self._listing(limit=1).get("renamed") or {}

    def _project(self, clues: Clues) -> Project:
        if not (identity := _identity(clues)):
            return _project(clues, clues.name, _Register({}, {}))
        folder = self._register.folders.get(str(clues.root))
        is_same = folder and (folder.stamp, folder.identity) == (clues.stamp, identity)
        if not (is_same and identity in self._register.names) or (folder and folder.is_doubtful and self.stored):
            self._settle(clues, self._register)  # this asks the store, which must not be done under the lock
            with suppress(StorageError), self._editing() as register:  # in a sandbox, it is chosen again next time
                self._settle(clues, register)
        return _project(clues, self._register.names.get(identity, clues.name), self._register)

    def _settle(self, clues: Clues, register: _Register) -> None:
        root, identity = str(clues.root), _identity(clues)
        was_at = _place_before(clues, register)
        before = register.folders.pop(was_at) if was_at else None
        name = self._choose(clues, register, before.identity if before else None)
        earlier = [*before.earlier, register.names.get(before.identity, name)] if before else []
        earlier = [one for one in dict.fromkeys(earlier) if one != name]
        if before and before.identity.startswith(_FOLDER):
            register.names.pop(before.identity, None)
        register.names[identity] = name
        notice = self._advice(clues, name, earlier)
        register.folders[root] = _Folder(clues.stamp, identity, earlier, notice, is_doubtful=not self.stored)

    def _choose(self, clues: Clues, register: _Register, identity_before: str | None) -> str:
        identity, names = _identity(clues), register.names
        given = [names[one] for one in (identity, *names) if one in names and _are_one(one, identity)]
        followed = [names[identity_before]] if identity_before in names else []
        taken = set(names.values()) - {*given, *followed}
        if clues.rule != "git remote":  # a project may be renamed after its remote, but not after a stranger's folder
            taken |= {self.stored.get(name, name) for name in taken}
        held = {name.casefold() for name in taken} - {name.casefold() for name in (*given, *followed)}
        parent = f"@{as_name(clues.root.parent.name) or ''}" if clues.root else "@"
        endings = chain(["", parent], (f"{parent}-{number}" for number in count(2)))
        own = next(name for one in endings if (name := with_ending(clues.name, one)).casefold() not in held)
        # A remote says more of a repository than its past does. A folder's name says less.
        by_clues = [own, *(name for name in self._namesakes(clues) if name.casefold() not in held)]
        order = [*by_clues, *given, *followed] if clues.rule == "git remote" else [*followed, *by_clues]
        possible = [*([names[identity]] if identity in names else []), *order]
        return self._with_its_packages(next(chain(filter(self._has_memory, possible), given), own))

    def _with_its_packages(self, name: str) -> str:
        """A rename leaves a repository's packages beneath its former name, which leads to the same project."""
        former = (one for one, present in self.stored.items() if present == self.stored.get(name))
        return next(filter(self._has_packages, (name, *former)), name)

    def _namesakes(self, clues: Clues) -> list[str]:
        """The names under which memory may be kept for these clues, the likeliest first."""
        exact = [clues.name, clues.short_name or clues.name]
        folded = {one.casefold() for one in exact} if clues.rule == "git remote" else set()
        names = dict.fromkeys([*exact, *(one for one in self.stored if one.casefold() in folded)])
        # Once `backend/svc` is renamed `red/backend/svc`, it is plain whose memory it was.
        return [one for one in names if one != GLOBAL and not self.stored.get(one, "").endswith(f"/{one}")]

    def _has_memory(self, name: str) -> bool:
        return name != GLOBAL and (name in self.stored or self._has_packages(name))

    def _has_packages(self, name: str) -> bool:
        return any(one.startswith(f"{name}:") for one in self.stored)

    def _advice(self, clues: Clues, name: str, earlier: list[str]) -> str:
        present, own = self.stored.get(name, name), clues.name
        sentences = []
        is_borrowed = own not in self.stored and own.casefold() != name.casefold() and not name.startswith(f"{own}@")
        if clues.rule == "git remote" and is_borrowed and present == name and name in self.stored:
            sentences.append(
                f"The remote is {own}, and its memory is kept as {name}. If that is right, "
                f"`{_command('rename', name, own)}` lets other machines find it too. If not: `{_command('use', own)}`."
            )
        others = dict.fromkeys(self.stored.get(one, present) for one in (*earlier, *self._namesakes(clues)))
        for other in (one for one in others if one != present):
            remedy = _command("merge", other, present) if present in self.stored else _command("use", other)
            holder = next(iter(self.folders_using(other, besides=clues.root)), None)
            first = f" give {holder} another project with `{_command('use')}` there, then run" if holder else ""
            sentences.append(f"This project is {present}. If the memory under {other} belongs here:{first} `{remedy}`.")
        return " ".join(sentences)

    @cached_property
    def _register(self) -> _Register:
        return _read(self._path)

    @contextmanager
    def _editing(self) -> Iterator[_Register]:
        from filelock import FileLock  # slow to import, and needed only when something has changed

        make_private_folder(self._path.parent)
        try:
            with FileLock(self._path.parent / "names.lock", mode=0o600, timeout=5):
                yield (register := _read(self._path))
                folders = {root: one._asdict() for root, one in register.folders.items()}
                with replacing(self._path) as file:
                    file.write(json.dumps({"names": register.names, "folders": folders}, indent=1).encode())
        except OSError as error:
            raise StorageError(f"Cannot write {self._path}: {error.strerror or error}.") from error
        self._register = register


def _identity(clues: Clues) -> str:
    """Empty where the name was stated, and for a folder that is gone, as a transcript's may be."""
    if clues.rule == "git remote":
        return _REMOTE + clues.name
    is_named_by_folder = clues.rule in ("git folder", "known name") and "/" not in clues.name
    return f"{_FOLDER}{clues.root}" if is_named_by_folder and clues.root and clues.root.is_dir() else ""


def _are_one(identity: str, other: str) -> bool:
    return identity == other or (identity.startswith(_REMOTE) and identity.casefold() == other.casefold())


def _place_before(clues: Clues, register: _Register) -> str | None:
    """Where this very repository was last seen: here, or in a folder that is gone."""
    root = str(clues.root)
    if (here := register.folders.get(root)) and here.stamp in (clues.stamp, ""):
        return root
    alike = (place for place, one in register.folders.items() if clues.stamp and one.stamp == clues.stamp)
    return next((place for place in alike if not Path(place, ".git").exists()), None)


def _project(clues: Clues, name: str, register: _Register) -> Project:
    folder = register.folders.get(str(clues.root))
    names = {name, clues.name, clues.short_name or name, *(folder.earlier if folder else ())}
    found = clues.named(name)
    shared = clues.named(clues.name if clues.rule == "git remote" else name).name
    return Project(*found, shared, frozenset(names | {clues.named(one).name for one in names}))


def _command(*words: str) -> str:
    return shlex.join(["memoryd", "project", *words])


def _read(path: Path) -> _Register:
    """A damaged file is an error, since starting afresh could give a repository another's memory."""
    try:
        fields = json.loads(bytes_of(path) or '{"names": {}, "folders": {}}')
        folders = {root: _Folder(*(one[name] for name in _Folder._fields)) for root, one in fields["folders"].items()}
        return _Register({identity: valid_name(name) for identity, name in fields["names"].items()}, folders)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, InvalidInputError) as error:
        raise ConfigError(
            f"{path} is damaged ({error}). Correct it, or delete it to detect projects afresh. No record is lost."
        ) from None
