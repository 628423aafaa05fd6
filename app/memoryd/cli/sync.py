"""The `sync` command."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryd.cli.connection import Connection
from memoryd.cli.options import Json, Scope, given, option, with_groups, with_home
from memoryd.cli.output import ExitCode, print_json, say, show, warn
from memoryd.errors import InvalidInputError, MemorydError
from memoryd.project.detection import checkout_at
from memoryd.project.names import Project
from memoryd.schemas.names import GLOBAL

if TYPE_CHECKING:
    from memoryd.memory import Memory
    from memoryd.schemas.sync import SyncReport

DEFAULT_FOLDER = ".memoryd"

_LONGEST_VALUE = 200


@with_groups
def sync(
    folder: Annotated[
        Path | None, typer.Argument(help=f"{DEFAULT_FOLDER} in this repository, if omitted.", show_default=False)
    ] = None,
    *,
    scope: Scope,
    include: Annotated[
        list[str] | None,
        option(help="Also share messages, scratch, sessions or preferences, or none of them. It is remembered."),
    ] = None,
    name: Annotated[str | None, option("--as", help="The project's name in the folder, if it has another.")] = None,
    settle: Annotated[list[str] | None, option(help="The id of a record whose conflicts end as they stand.")] = None,
    take: Annotated[list[str] | None, option(help="With --settle, a field that gets its other value.")] = None,
    forget: Annotated[bool, option("--forget", help="Stop hooks from syncing this folder.")] = False,
    dry_run: Annotated[bool, option("--dry-run", help="Report what would happen, and write nothing.")] = False,
    known: Annotated[bool, typer.Option("--known", hidden=True)] = False,
    as_json: Json = False,
) -> None:
    """Share this project's long-term memory through a folder that you carry by git or a shared drive."""
    from memoryd.config import load_settings
    from memoryd.memory import Memory
    from memoryd.schemas.sync import SyncScope

    if (settings := load_settings()).url:
        raise InvalidInputError.at("url", "is set, but a sync needs the store itself; run it on the server's machine")
    if (dry_run and (settle or forget)) or (take and len(settle or ()) != 1):
        raise InvalidInputError.at("flags", "--take needs one --settle, and neither that nor --forget has a dry run")
    with Memory(settings, background=False) as memory:
        link = Connection(memory._without_default_scope(), settings, None)
        project = link.project(scope)
        if project.name == GLOBAL and project.rule != "given":
            raise InvalidInputError.at("--project", "is needed here: global is shared only by --project global")
        here = SyncScope.parse({"user": link.user(scope.user), "project": project.name})
        if known:
            _sync_for_a_hook(memory, here.model_dump(), memory._syncs.folders_for_hooks(here))
            return
        root = with_home(folder) or _default_folder()
        if forget:
            _print_forgotten(root, here.project, was_known=memory._syncs.forget(root, here), as_json=as_json)
            return
        for record_id in settle or ():
            memory.sync.settle(record_id, take=take, user=here.user)
        if name is None and root.resolve() not in memory._syncs.folders(here):
            name = _first_name(root.resolve(), project, link.names(scope.user).stored)
        groups = include and [one for flag in include for one in flag.split(",") if one != "none"]
        report = memory.sync_folder(root, **here.model_dump(), **given(include=groups, name=name), dry_run=dry_run)
        show(report, as_json, lambda: _print(report))
        if report.arrivals and not dry_run:
            memory.sync.acknowledge(**here.model_dump())
    if report.problems:
        raise typer.Exit(ExitCode.PARTLY_DONE)


def _sync_for_a_hook(memory: "Memory", scope: dict[str, Any], folders: list[Path]) -> None:
    for folder in folders:
        try:
            _warn_of_problems(memory.sync_folder(folder, **scope))
        except MemorydError as error:  # the other folders must still have their turn
            warn(error.detail)


def _default_folder() -> Path:
    from memoryd.transfer.sync.folder import require_no_link

    if (checkout := checkout_at(Path.cwd())) is None:
        raise InvalidInputError.at("FOLDER", "is needed here, outside a git repository")
    require_no_link(folder := checkout.root / DEFAULT_FOLDER)
    return folder


def _first_name(root: Path, project: Project, stored: Mapping[str, str]) -> str:
    """The name that the folder already knows the project by, or else that which a teammate's new clone has."""
    from memoryd.transfer.sync.folder import alike, name_for, projects_in

    present, now = projects_in(root), stored.get(project.name, project.name)
    names = project.shared_name, project.name, *(name for name, leads_to in stored.items() if leads_to == now)
    if known := next((name for name in names if name_for(name, ()) in present), None):
        return known
    checkout = checkout_at(Path.cwd())
    is_the_repositorys = project.rule != "given" and checkout and root == checkout.root / DEFAULT_FOLDER
    if not (is_the_repositorys and (others := alike(name_for(project.shared_name, ()), present))):
        return project.shared_name
    # A fork has another owner, and so another project name, but its folder is that of the original.
    repository = name_for(project.shared_name.partition(":")[0].rpartition("/")[2], ())
    if len(others) == 1 and _readable(others[0]).endswith(_readable(repository)):
        return others[0]
    # Most likely the remote has changed. A wrong guess would split the team's memory, or mix two projects.
    raise InvalidInputError.at(
        "--as",
        f"is needed once: {root} holds {', '.join(others)}, and nothing named {project.shared_name}. "
        f"If that is this project under another name, add --as {shlex.quote(others[0])}. "
        f"If not, add --as {shlex.quote(project.shared_name)}",
    )


def _readable(name_in_folder: str) -> str:
    """`acme-shop~d21b+api` gives `-acme-shop`."""
    return "-" + re.split("[~+]", name_in_folder)[0].replace(".", "-")


def _print(report: "SyncReport") -> None:
    counts = {name: getattr(report, name) for name in ("sent", "added", "updated", "deleted", "merged")}
    done = ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "nothing new"
    say(f"{'Would sync' if report.dry_run else 'Synced'} {report.project} with {report.folder}: {done}.")
    if report.arrivals:
        say("\nYour agents will now be told:")
    for one in report.arrivals:
        say(f"  {one.id}  {'pinned ' * one.pinned}{one.kind} from {one.by}: {one.text}")
    if report.conflicts:
        say("\nEdited on both sides:")
        for conflict in report.conflicts:
            say(f"  {conflict.id}  {conflict.field}")
            for label, side in (("kept ", conflict.kept), *(("other", one) for one in conflict.others)):
                say(f"    {label} ({side.by}): {_brief(side.value)}")
        say("Keep a value with --settle ID, add --take FIELD for the other, or edit the record.")
    _warn_of_problems(report)
    if report.other_projects:
        warn(f"The folder also holds {', '.join(report.other_projects)}. If one is this project, name it with --as.")


def _print_forgotten(root: Path, project: str, *, was_known: bool, as_json: bool) -> None:
    if as_json:
        print_json({"folder": str(root), "project": project, "forgotten": was_known})
    else:
        say(f"Hooks no longer sync {root}." if was_known else f"{root} was never synced with {project}.")


def _warn_of_problems(report: "SyncReport") -> None:
    for problem in report.problems:
        warn(": ".join(filter(None, (problem.file, f"line {problem.line}" if problem.line else "", problem.reason))))


def _brief(value: Any) -> str:
    text = "(removed)" if value is None else " ".join(str(value).split())
    return text[:_LONGEST_VALUE] + "…" * (len(text) > _LONGEST_VALUE)
