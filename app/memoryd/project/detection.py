"""Which project a folder belongs to.

Hooks ask on every prompt, so this reads git's files and does not start git, which may also be absent.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from memoryd.errors import ConfigError, InvalidInputError

Rule = Literal["given", "git remote", "git folder", "claude project", "known name", "fallback"]

WORKSPACE_VARIABLE = "MEMORYD_WORKSPACE"
"""Names the working folder to an MCP server whose host starts it elsewhere."""

# Copied from the schemas, to avoid importing pydantic. A test checks that they match.
GLOBAL = "global"
_MAX_NAME = 200
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

_COMMIT = "[0-9a-f]{40,64}"
_REMOTE_SECTION = re.compile(r'\s*\[remote\s+"(.+)"\]', re.IGNORECASE)
_URL_LINE = re.compile(r'\s*url\s*=\s*(?:"([^"]*)"|([^#;]*))', re.IGNORECASE)
_SCHEME_AND_HOST = re.compile(r"[\w+.-]+://(.*@)?[^/]*|([^/]*@)?[^/]*:")


class Detected(NamedTuple):
    name: str
    rule: Rule
    root: Path | None
    """The main repository's or the project's folder."""


class Checkout(NamedTuple):
    root: Path
    """The top of the working tree. For a linked worktree this is not the main repository's folder."""
    branch: str | None
    commit: str | None


def detect_project(*, given: str | None, cwd: Path, known: Callable[[], Iterable[str]]) -> Detected:
    """The first rule that gives a name wins. `known` lists the stored projects, and is asked last."""
    here = Path(os.path.realpath(cwd))
    folders = [here, *here.parents]
    repository = _from_git(folders)
    if given is not None:
        if not given.strip() or len(given) > _MAX_NAME or _UNPRINTABLE.search(given):
            raise InvalidInputError.at("project", f"must be printable text of 1 to {_MAX_NAME} characters")
        return Detected(given, "given", repository.root if repository else None)
    return repository or _from_claude(folders) or _from_known(folders, known()) or Detected(GLOBAL, "fallback", None)


def project_of_remote(url: str) -> str | None:
    return as_name(_owner_and_name(url))


def _from_git(folders: list[Path]) -> Detected | None:
    for folder in folders:
        if located := _repository_at(folder):
            root, git_dir = located
            if name := project_of_remote(_remote_url(_text_of(git_dir / "config"))):
                return Detected(name, "git remote", root)
            name = as_name(root.name.removesuffix(".git"))
            return Detected(name, "git folder", root) if name else None
    return None


def checkout_at(cwd: Path) -> Checkout | None:
    """The working tree that a folder is in."""
    here = Path(os.path.realpath(cwd))
    for folder in (here, *here.parents):
        if git_dir := _git_dir_at(folder):
            head = _text_of(git_dir / "HEAD").strip()
            if not head.startswith("ref: refs/heads/"):
                return Checkout(folder, None, head if re.fullmatch(_COMMIT, head) else None)
            branch = head.removeprefix("ref: refs/heads/")
            shared = git_dir / _text_of(git_dir / "commondir").strip()
            # A repository that keeps its refs in a binary table has this stand-in for a branch.
            return Checkout(folder, None if branch == ".invalid" else as_name(branch), _tip_of(branch, shared))
    return None


def _tip_of(branch: str, git_dir: Path) -> str | None:
    ref = f"refs/heads/{branch}"
    commit = _text_of(git_dir / ref).strip()
    if not commit:
        before, found, _ = _text_of(git_dir / "packed-refs").partition(f" {ref}\n")
        commit = before.rpartition("\n")[2] if found else ""
    return commit if re.fullmatch(_COMMIT, commit) else None


def _git_dir_at(folder: Path) -> Path | None:
    git_dir = folder / ".git"
    if (link := _text_of(git_dir)).startswith("gitdir:"):
        git_dir = folder / link.removeprefix("gitdir:").strip()
    return git_dir if _text_of(git_dir / "HEAD") else None


def _repository_at(folder: Path) -> tuple[Path, Path] | None:
    """The main repository's folder, and the folder that holds its config."""
    git_dir = _git_dir_at(folder)
    if git_dir is None:
        return None
    common = _text_of(git_dir / "commondir").strip()
    if not common:
        return folder, git_dir
    main = Path(os.path.realpath(git_dir / common))
    # A bare repository is its own root, unless it hides in the project's folder as `.bare`.
    return (main.parent if main.name.startswith(".") else main), main


def _remote_url(config: str) -> str:
    """That of `origin`, or else of the first remote."""
    urls: dict[str, str] = {}
    remote = None
    for line in config.split("\n"):
        if line.lstrip().startswith("["):
            section = _REMOTE_SECTION.match(line)
            remote = section[1] if section else None
        elif remote and (url := _URL_LINE.match(line)):
            urls.setdefault(remote, (url[1] or url[2] or "").strip())
    return urls.get("origin") or next(iter(urls.values()), "")


def _owner_and_name(url: str) -> str:
    address, _, query = url.replace("#", "?").partition("?")
    if "@" in query:
        return ""  # a password that holds a "?", or a query that holds an "@": neither side is safe to show
    host = _SCHEME_AND_HOST.match(address)
    path = address[host.end() :] if host else address
    # Azure's web addresses have a `_git` that its SSH addresses lack.
    parts = [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..", ".git", "_git")]
    return "/".join(parts[-2:]).removesuffix(".git")


def _from_claude(folders: list[Path]) -> Detected | None:
    for folder in folders:
        path = folder / ".claude" / "project.json"
        if name := _name_in(path):
            return Detected(name, "claude project", folder)
    return None


def _name_in(path: Path) -> str | None:
    """A file that cannot be understood is an error: the next rule would quietly choose another project."""
    content = _bytes_of(path)
    try:
        fields = json.loads(content) if content.strip() else {}
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"{path} is not valid JSON: {error}. Correct it, or set MEMORY_PROJECT.") from None
    if not isinstance(fields, dict):
        raise ConfigError(f'{path} must hold an object such as {{"name": "shop"}}. Correct it, or set MEMORY_PROJECT.')
    values = (fields.get("name"), fields.get("project"))
    return next((name for value in values if type(value) in (str, int) and (name := as_name(str(value)))), None)


def _from_known(folders: list[Path], names: Iterable[str]) -> Detected | None:
    """The deepest folder that is named as a project, by itself or together with its parent."""
    projects = set(names) - {GLOBAL}
    for folder in folders:
        for name in (f"{folder.parent.name}/{folder.name}", folder.name):
            if name in projects:
                return Detected(name, "known name", folder)
    return None


def as_name(text: str) -> str | None:
    return _UNPRINTABLE.sub("\ufffd", text.strip())[:_MAX_NAME] or None


def _text_of(path: Path) -> str:
    return _bytes_of(path).decode("utf-8-sig", "surrogateescape")


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""
