"""The address of a repository's remote, read from git's configuration files as git reads them."""

import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

_DEEPEST_INCLUDE = 10  # as in git

_TOKEN = re.compile(
    r"""\[(?P<section>[\w.-]+)(?:[ \t]+"(?P<subsection>(?:\\.|[^"\\\n])*)")?\]
    | (?P<key>[A-Za-z][\w-]*)[ \t]*=(?P<value>(?:\\.|"(?:\\.|[^"\\\n])*"|[^"\\\n\#;])*)
    | [\#;][^\n]*""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"\n": "", "n": "\n", "t": "\t", "b": "\b"}


class Remote(NamedTuple):
    """That called `origin`, or else the first. Both addresses are empty if there is none."""

    written: str
    """As it stands in the repository's own file."""
    url: str
    """With included files read, and `insteadOf` applied."""


class _Setting(NamedTuple):
    name: str
    """The section and the key, such as `remote.url`."""
    subsection: str
    value: str


def remote_of(git_dir: Path) -> Remote:
    own = list(_settings_in(git_dir / "config"))
    urls = [one.value for one in own if one.name == "remote.url"]
    url = _remote_in(local := list(_with_includes(git_dir / "config", git_dir, urls)))
    outer = (one for path in _outer_files() for one in _with_includes(path, git_dir, urls)) if url else ()
    rewrites = [one for one in (*outer, *local) if one.name == "url.insteadof" and url.startswith(one.value)]
    if url and (longest := max(rewrites, key=lambda one: len(one.value), default=None)):
        url = longest.subsection + url.removeprefix(longest.value)
    return Remote(_remote_in(own), url)


def text_of(path: Path) -> str:
    return bytes_of(path).decode("utf-8-sig", "surrogateescape")


def bytes_of(path: Path) -> bytes:
    """Empty for anything but a file that can be read."""
    try:
        return path.read_bytes() if path.is_file() else b""
    except OSError:
        return b""


def _remote_in(settings: Iterable[_Setting]) -> str:
    urls: dict[str, str] = {}
    for one in settings:
        if one.name == "remote.url":
            urls.setdefault(one.subsection, one.value)
    return urls.get("origin") or next(iter(urls.values()), "")


def _outer_files() -> list[Path]:
    """The system's and the user's."""
    variable = os.environ.get
    skips_system = variable("GIT_CONFIG_NOSYSTEM", "").lower() in ("1", "true", "yes", "on")
    system = [] if skips_system else [variable("GIT_CONFIG_SYSTEM", "/etc/gitconfig")]
    usual = [f"{variable('XDG_CONFIG_HOME') or '~/.config'}/git/config", "~/.gitconfig"]
    users = [os.environ["GIT_CONFIG_GLOBAL"]] if "GIT_CONFIG_GLOBAL" in os.environ else usual
    return [Path(_with_home(one)) for one in (*system, *users)]


def _with_includes(path: Path, git_dir: Path, urls: list[str], within: tuple[Path, ...] = ()) -> Iterator[_Setting]:
    if path in within or len(within) > _DEEPEST_INCLUDE:
        return
    for one in _settings_in(path):
        if one.name == "include.path" or (one.name == "includeif.path" and _holds(one.subsection, path, git_dir, urls)):
            yield from _with_includes(path.parent / _with_home(one.value), git_dir, urls, (*within, path))
        else:
            yield one


def _holds(condition: str, file: Path, git_dir: Path, urls: list[str]) -> bool:
    """`onbranch` never does, since a project must not change with the branch."""
    if condition.startswith(by_remote := "hasconfig:remote.*.url:"):
        return any(_matches(url.split("/"), condition.removeprefix(by_remote).split("/")) for url in urls)
    keyword, _, pattern = condition.partition(":")
    if keyword not in ("gitdir", "gitdir/i"):
        return False
    if pattern.startswith(("./", "~")):
        start, _, rest = pattern.partition("/")
        pattern = f"{Path(os.path.realpath(file.parent if start == '.' else _with_home(start))).as_posix()}/{rest}"
    elif not Path(pattern).anchor:
        pattern = f"**/{pattern}"
    pattern += "**" * pattern.endswith("/")
    place = Path(os.path.realpath(git_dir)).as_posix()
    if keyword == "gitdir/i":
        place, pattern = place.lower(), pattern.lower()
    return _matches(place.split("/"), pattern.split("/"))


def _matches(parts: list[str], patterns: list[str]) -> bool:
    """Only `**` reaches across a slash."""
    if not patterns:
        return not parts
    if patterns[0] == "**":
        return any(_matches(parts[skipped:], patterns[1:]) for skipped in range(len(parts) + 1))
    return bool(parts) and fnmatchcase(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:])


def _settings_in(path: Path) -> Iterator[_Setting]:
    section = subsection = ""
    for token in _TOKEN.finditer(text_of(path).replace("\r\n", "\n")):
        if token["section"]:
            section, _, dotted = token["section"].lower().partition(".")
            subsection = re.sub(r"\\(.)", r"\1", token["subsection"] or dotted)
        elif token["key"] and section in ("remote", "url", "include", "includeif"):
            value = re.sub(r'(?s)\\(.)|"', lambda one: _ESCAPES.get(one[1], one[1] or ""), token["value"].strip())
            yield _Setting(f"{section}.{token['key'].lower()}", subsection, value.strip())


def _with_home(path: str) -> str:
    return os.path.expanduser(path)  # noqa: PTH111, as Path.expanduser raises for a ~ that names nobody
