"""The flags that commands share."""

import dataclasses
import functools
import glob
import inspect
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import typer

from memoryd.errors import InvalidInputError
from memoryd.system.json_text import parse_json
from memoryd.system.text import UNDECODED, open_text


def option(*names: str, help: str, callback: Callable[..., Any] | None = None) -> Any:
    return typer.Option(*names, help=help, show_default=False, callback=callback)


User = Annotated[str | None, option("--user", "-u", help="Whose memory.")]
Project = Annotated[str | None, option("--project", "-p", help="Which project.")]
Json = Annotated[bool, option("--json", help="Print the REST reply as JSON.")]
AllProjects = Annotated[bool, option("--all-projects", "--all", help="Every project of this user.")]
IncludeGlobal = Annotated[bool | None, option("--global/--no-global", help="See the global project too.")]
Limit = Annotated[int | None, option("--limit", "-n", help="The most results.")]
Kinds = Annotated[list[str] | None, option("--kind", "-k", help="Of this kind. Repeat for several.")]
Paths = Annotated[list[str] | None, option("--path", help="A file or folder concerned. Repeat for several.")]
Tags = Annotated[list[str] | None, option("--tag", "-t", help="Repeat for several.")]
Metadata = Annotated[str | None, option("--metadata", help="A JSON object.")]
Where = Annotated[str | None, option("--where", help='A filter, such as {"metadata.amount": {"$gt": 20}}.')]
Fingerprint = Annotated[str | None, option("--fingerprint", help="The identity of an incident.")]
Budget = Annotated[
    int | None, option("--budget-tokens", "--budget", help="The most tokens of context; 1000 if omitted.")
]
Shared = Annotated[
    list[str] | None,
    typer.Option("--shared", metavar="USER:PROJECT", help="Also read this user's project. Repeat for several."),
]
MinStrength = Annotated[float | None, option(help="From 0 to 1. Leave out weaker matches.")]
Unneeded = Annotated[str | None, typer.Option("--project", "-p", hidden=True)]
"""An id is enough, but a script may pass the same scope to every command."""
UnneededUser = Annotated[str | None, typer.Option("--user", "-u", hidden=True)]
Id = Annotated[str, typer.Argument(metavar="ID", show_default=False)]


@dataclasses.dataclass
class Scope:
    user: User = None
    project: Annotated[str | None, option("--project", "-p", help="Which project; detected if omitted.")] = None


@dataclasses.dataclass
class Provenance:
    session: Annotated[str | None, option(help="The session's id.")] = None
    phase: Annotated[str | None, option(help="Such as planning.")] = None
    author: Annotated[str | None, option(help="Who wrote it.")] = None
    sha: Annotated[str | None, option(help="A commit.")] = None
    pr_number: Annotated[str | None, option("--pr-number", "--pr", help="A pull request.")] = None
    tags: Tags = None
    metadata: Metadata = None
    fingerprint: Fingerprint = None


@dataclasses.dataclass
class Filters(Provenance):
    where: Where = None
    kinds: Kinds = None
    term: Annotated[str | None, option(help="short (messages, exchanges and scratch) or long.")] = None
    since: Annotated[str | None, option(help="Created at or after this time.")] = None
    until: Annotated[str | None, option(help="Created at or before this time.")] = None
    timezone: Annotated[str | None, option(help="Where days begin and end; this machine's if omitted.")] = None
    all_projects: AllProjects = False
    include_global: IncludeGlobal = None
    archived: Annotated[bool, option("--archived", help="Read the archive instead.")] = False
    include_stale: Annotated[bool | None, option("--include-stale/--no-stale", help="Records due a re-check.")] = None
    include_superseded: Annotated[bool, option("--include-superseded", help="Records that another replaced.")] = False
    limit: Limit = None

    def __post_init__(self) -> None:
        from memoryd.system.clock import local_offset

        self.timezone = self.timezone or local_offset()


def given(*groups: Any, **more: Any) -> dict[str, Any]:
    """The flags that were given, as the fields of a request."""
    fields = {name: value for group in groups for name, value in vars(group).items()} | more
    for name in ("metadata", "merge_metadata", "telemetry", "where", "set"):
        if fields.get(name) is not None:
            fields[name] = json_value(name, fields[name])
            if name == "where" and fields[name] is None:
                raise InvalidInputError.at(name, "must not be null")
    return {name: value for name, value in fields.items() if value is not None}


def shared_scopes(flags: list[str] | None) -> list[dict[str, str]] | None:
    """The last colon divides them, since a user's name more often has one. A user alone means their `global`."""
    split = (flag.rpartition(":") for flag in flags or ())
    return [{"user": user, "project": last} if colon else {"user": last} for user, colon, last in split] or None


def json_value(name: str, text: str) -> Any:
    try:
        return parse_json(text)
    except ValueError:
        raise InvalidInputError.at(name, 'must be JSON, such as {"ref": "a1"}') from None


def with_home(path: Path | None) -> Path | None:
    """The shells of Windows leave ~ and wildcards to the program."""
    return path and Path(os.path.expanduser(path))  # noqa: PTH111 - pathlib raises on a ~ that names nobody


def with_wildcards(paths: list[Path]) -> list[Path]:
    """A name that exists, or that matches nothing, stays as it is."""

    def matches(path: Path) -> list[Path]:
        found = [] if os.path.lexists(path) else glob.glob(str(path), recursive=True)  # noqa: PTH207 - may be absolute
        return sorted(map(Path, found)) or [path]

    return [match for path in paths for match in matches(with_home(path) or path)]


def text_or_stdin(text: str | None, *, optional: bool = False) -> str | None:
    """`-` is standard input. So is no text at all, unless it is optional or someone is at the keyboard."""
    if text != "-" and (text is not None or optional or sys.stdin.isatty()):
        return text
    decoded = open_text(io.BytesIO(sys.stdin.buffer.read()), newline="").read()
    if bad := UNDECODED.search(decoded):
        raise InvalidInputError.at("standard input", f"is not UTF-8 text, at character {bad.start() + 1}")
    return decoded.removesuffix("\n").removesuffix("\r")  # the line end that `echo` adds


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of flags as one parameter. Typer sees each of its fields."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {one.name: one.annotation for one in own if dataclasses.is_dataclass(one.annotation)}
    flat = [one.replace(kind=one.KEYWORD_ONLY) for one in own if one.name not in groups]
    for group in groups.values():
        hints = get_type_hints(group, include_extras=True)
        flat += [
            inspect.Parameter(one.name, inspect.Parameter.KEYWORD_ONLY, default=one.default, annotation=hints[one.name])
            for one in dataclasses.fields(group)
        ]

    @functools.wraps(command)
    def run(**flags: Any) -> None:
        built = {
            name: group(**{one.name: flags.pop(one.name) for one in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        command(**flags, **built)

    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in flat}
    return run
