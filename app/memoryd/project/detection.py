"""What a folder itself says of its project. `names.py` adds what this machine remembers of it.

Hooks ask on every prompt, so this reads git's files and does not start git, which may also be absent.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from memoryd.errors import ConfigError, InvalidInputError
from memoryd.project.git_config import Remote, bytes_of, remote_of, text_of
from memoryd.schemas.names import GLOBAL, MAX_NAME, UNPRINTABLE

Rule = Literal["given", "git remote", "git folder", "package", "claude project", "known name", "fallback"]

WORKSPACE_VARIABLE = "MEMORYD_WORKSPACE"
"""Names the working folder to an MCP server whose host starts it elsewhere."""

PACKAGE_FILE = ".memoryd-project"
"""Makes a folder within a repository a project of its own, and holds its name."""


_COMMIT = "[0-9a-f]{40,64}"
_SCHEME_AND_HOST = re.compile(r"[\w+.-]+://(.*@)?[^/]*|([^/]*@)?[^/]*:")
_FULL_ADDRESS = re.compile(r"[\w+.-]+://|[^/]*@")
_ON_A_DISK = re.compile(r"file:|[A-Za-z]:[\\/]")
_SERVERS_OWN_FOLDERS = ("git", "gitlab", "scm")


class Detected(NamedTuple):
    name: str
    rule: Rule
    root: Path | None
    """The main repository's or the project's folder."""


class Clues(NamedTuple):
    """What the first rule that applies has found."""

    name: str
    """With no package."""
    rule: Rule
    root: Path | None
    short_name: str = ""
    """What the first release called a repository: the last two parts of its remote's path, as they are written."""
    stamp: str = ""
    """Tells a repository from one that is later made in its place, and stays the same when it is moved."""
    package: str = ""

    def named(self, name: str) -> Detected:
        """A package is named beneath its repository, so that a cloned file can lead to no other project."""
        if not self.package:
            return Detected(name, self.rule, self.root)
        return Detected(with_ending(name, f":{self.package}"), "package", self.root)


class Checkout(NamedTuple):
    root: Path
    """The top of the working tree. For a linked worktree this is not the main repository's folder."""
    branch: str | None
    commit: str | None


def detect_project(*, given: str | None, cwd: Path, known: Callable[[], Iterable[str]]) -> Detected:
    """Detect with no memory of earlier runs. `known` lists the stored projects, and is asked only if it must be."""
    clues = clues_at(cwd, given=given, known=known)
    names = (clues.name, clues.short_name)
    stored = set(known()) if clues.short_name not in ("", clues.name) else set()
    return clues.named(next((one for one in names if one in stored), clues.name))


def clues_at(cwd: Path, *, given: str | None, known: Callable[[], Iterable[str]]) -> Clues:
    if given is not None:
        return Clues(valid_name(given), "given", repository_root(cwd))
    here = Path(os.path.realpath(cwd))
    folders = [here, *here.parents]
    found = _from_git(folders) or _from_claude(folders) or _from_known(folders, known())
    return found or Clues(GLOBAL, "fallback", None)


def repository_root(cwd: Path) -> Path | None:
    """The main repository's folder, for any folder in any of its working trees."""
    here = Path(os.path.realpath(cwd))
    return next((found[0] for found in map(_repository_at, (here, *here.parents)) if found), None)


def valid_name(name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME or UNPRINTABLE.search(name):
        raise InvalidInputError.at("project", f"must be printable text of 1 to {MAX_NAME} characters")
    return name


def with_ending(name: str, ending: str) -> str:
    """The name gives way if the two are too long."""
    ending = ending[: MAX_NAME // 2]
    return name[: MAX_NAME - len(ending)] + ending


def project_of_remote(url: str) -> str | None:
    """The remote's path, less what depends on the way to it, so that its web and SSH addresses agree."""
    parts = _path_of(url)
    is_azure = "/_git/" in url or parts[:1] == ["v3"]
    if is_azure or _ON_A_DISK.match(url) or not _SCHEME_AND_HOST.match(url):
        return short_name_of_remote(url)
    start = max((at + 1 for at, part in enumerate(parts[:-2]) if part in _SERVERS_OWN_FOLDERS), default=0)
    return as_name("/".join(parts[start:]).removesuffix(".git"))


def short_name_of_remote(url: str) -> str | None:
    return as_name("/".join(_path_of(url)[-2:]).removesuffix(".git"))


def _from_git(folders: list[Path]) -> Clues | None:
    for depth, folder in enumerate(folders):
        if located := _repository_at(folder):
            root, git_dir = located
            remote, by_folder = remote_of(git_dir), as_name(root.name.removesuffix(".git"))
            by_remote = _name_of(remote)
            if not (name := by_remote or by_folder):
                return None
            rule: Rule = "git remote" if by_remote else "git folder"
            short_name = short_name_of_remote(remote.written) or by_folder or name
            package = next(filter(None, map(_package_at, folders[:depth])), "")
            return Clues(name, rule, root, short_name, _stamp_of(git_dir), package)
    return None


def _name_of(remote: Remote) -> str:
    """A rewrite that only leads a full address through a mirror is this machine's own, and teammates lack it."""
    written, rewritten = project_of_remote(remote.written) or "", project_of_remote(remote.url) or ""
    is_mirror = _FULL_ADDRESS.match(remote.written) and "/" in written and rewritten.endswith(f"/{written}")
    return written if is_mirror else rewritten


def _stamp_of(git_dir: Path) -> str:
    """Git writes `description` once, from a template. An inode is second best, since a freed one is soon reused."""
    try:
        return str((git_dir / "description").stat().st_mtime_ns)
    except OSError:
        return str(git_dir.stat().st_ino)


def _package_at(folder: Path) -> str | None:
    """An empty file leaves the name to its folder."""
    path = folder / PACKAGE_FILE
    if not os.path.isfile(path):  # noqa: PTH113, as Path.is_file raises on a long name
        return None
    if path.is_symlink():  # a cloned link could make a name of any file on this machine
        raise ConfigError(f"{path} is a link. Replace it with a file, or set MEMORY_PROJECT.")
    content = bytes_of(path)
    name = content.decode(json.detect_encoding(content), "replace").strip()
    if UNPRINTABLE.search(name) or "\ufffd" in name or len(name) >= MAX_NAME // 2:
        raise ConfigError(
            f"{path} must hold only a name: one line of under {MAX_NAME // 2} characters, saved as UTF-8. "
            "Correct it, or set MEMORY_PROJECT."
        )
    return name or as_name(folder.name)


def checkout_at(cwd: Path) -> Checkout | None:
    """The working tree that a folder is in."""
    here = Path(os.path.realpath(cwd))
    for folder in (here, *here.parents):
        if git_dir := _git_dir_at(folder):
            head = text_of(git_dir / "HEAD").strip()
            if not head.startswith("ref: refs/heads/"):
                return Checkout(folder, None, head if re.fullmatch(_COMMIT, head) else None)
            branch = head.removeprefix("ref: refs/heads/")
            shared = git_dir / text_of(git_dir / "commondir").strip()
            # A repository that keeps its refs in a binary table has this stand-in for a branch.
            return Checkout(folder, None if branch == ".invalid" else as_name(branch), _tip_of(branch, shared))
    return None


def _tip_of(branch: str, git_dir: Path) -> str | None:
    ref = f"refs/heads/{branch}"
    commit = text_of(git_dir / ref).strip()
    if not commit:
        before, found, _ = text_of(git_dir / "packed-refs").partition(f" {ref}\n")
        commit = before.rpartition("\n")[2] if found else ""
    return commit if re.fullmatch(_COMMIT, commit) else None


def _git_dir_at(folder: Path) -> Path | None:
    git_dir = folder / ".git"
    if (link := text_of(git_dir)).startswith("gitdir:"):
        git_dir = folder / link.removeprefix("gitdir:").strip()
    return git_dir if text_of(git_dir / "HEAD") else None


def _repository_at(folder: Path) -> tuple[Path, Path] | None:
    """The main repository's folder, and the folder that holds its config."""
    git_dir = _git_dir_at(folder)
    if git_dir is None:
        return None
    common = text_of(git_dir / "commondir").strip()
    if not common:
        return folder, git_dir
    main = Path(os.path.realpath(git_dir / common))
    # A bare repository is its own root, unless it hides in the project's folder as `.bare`.
    return (main.parent if main.name.startswith(".") else main), main


def _path_of(url: str) -> list[str]:
    address, _, query = url.replace("#", "?").partition("?")
    if "@" in query:
        return []  # a password that holds a "?", or a query that holds an "@": neither side is safe to show
    host = _SCHEME_AND_HOST.match(address)
    path = address[host.end() :] if host else address
    # Azure's web addresses have a `_git` that its SSH addresses lack.
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..", ".git", "_git")]


def _from_claude(folders: list[Path]) -> Clues | None:
    for folder in folders:
        path = folder / ".claude" / "project.json"
        if name := _name_in(path):
            return Clues(name, "claude project", folder)
    return None


def _name_in(path: Path) -> str | None:
    """A file that cannot be understood is an error: the next rule would quietly choose another project."""
    content = bytes_of(path)
    try:
        fields = json.loads(content) if content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}. Correct it, or set MEMORY_PROJECT.") from None
    if not isinstance(fields, dict):
        raise ConfigError(f'{path} must hold an object such as {{"name": "shop"}}. Correct it, or set MEMORY_PROJECT.')
    values = (fields.get("name"), fields.get("project"))
    return next((name for value in values if type(value) in (str, int) and (name := as_name(str(value)))), None)


def _from_known(folders: list[Path], names: Iterable[str]) -> Clues | None:
    """The deepest folder that is named as a project, by itself or together with its parent."""
    projects = set(names) - {GLOBAL}
    for folder in folders:
        for name in (f"{folder.parent.name}/{folder.name}", folder.name):
            if name in projects:
                return Clues(name, "known name", folder)
    return None


def as_name(text: str) -> str | None:
    return UNPRINTABLE.sub("\ufffd", text.strip())[:MAX_NAME] or None
