"""The `session` and `scratch` commands."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from memoryd.cli import options as o
from memoryd.cli.connection import connect
from memoryd.cli.options import Id, Json, Scope, User, given, json_value, option, text_or_stdin, with_groups, with_home
from memoryd.cli.output import print_table, show, warn

if TYPE_CHECKING:
    from memoryd.schemas.sessions import SessionWrite

session = typer.Typer(no_args_is_help=True, help="Start a session, report on it, and end it.")
scratch = typer.Typer(no_args_is_help=True, help="A session's working values.")

Text = Annotated[str | None, typer.Argument(help="Text, or - for standard input.", show_default=False)]
Root = Annotated[
    Path | None, option("--project-root", help="The folder that gets the session's readable files.", callback=with_home)
]
Decisions = Annotated[list[str] | None, option("--decision", help="Kept for good. Repeat for several.")]
Ticket = Annotated[str | None, option(help="Such as SHOP-12.")]
InSession = Annotated[str, option("--session", "-s", help="The session's id.")]
Key = Annotated[str, typer.Argument(metavar="KEY", show_default=False)]


@session.command()
@with_groups
def start(
    task: Text = None,
    *,
    scope: Scope,
    ticket: Ticket = None,
    feature: Annotated[str | None, option(help="What the ticket is part of.")] = None,
    phase: Annotated[str | None, option(help="The first phase if omitted.")] = None,
    paths: o.Paths = None,
    root: Root = None,
    budget_tokens: o.Budget = None,
    as_json: Json = False,
) -> None:
    """Begin a session, and print its prompt."""
    from memoryd.project.placing import without_root_warning

    sent = given(ticket=ticket, feature=feature, phase=phase, paths=paths, budget_tokens=budget_tokens)
    task = text_or_stdin(task, optional=True)
    with connect() as link:
        started = link.memory.sessions.start(
            task, project_root=str(root.absolute()) if root else None, **sent, **link.scope(scope)
        )
    started.warnings = without_root_warning(started.warnings)
    show(started, as_json, started.prompt.rstrip("\n"))


@session.command("list")
@with_groups
def list_sessions(
    *,
    scope: Scope,
    status: Annotated[str | None, option(help="open, closed or finalized.")] = None,
    ticket: Ticket = None,
    limit: o.Limit = None,
    as_json: Json = False,
) -> None:
    """List sessions, newest first."""
    with connect() as link:
        page = link.memory.sessions.list(**given(status=status, ticket=ticket, limit=limit), **link.scope(scope))
    rows = [
        (one.session_id, one.status, one.phase, one.ticket or "", " ".join((one.task or "").split())[:100])
        for one in page.sessions
    ]
    show(
        page,
        as_json,
        (lambda: print_table(("Id", "Status", "Phase", "Ticket", "Task"), rows)) if rows else "No sessions.",
    )


@session.command("get")
def get_session(
    id: Id, user: User = None, project: o.Unneeded = None, budget_tokens: o.Budget = None, as_json: Json = False
) -> None:
    """Print a session's state and fresh context, to resume it."""
    with connect() as link:
        one = link.memory.sessions.get(id, user=link.user(user), budget_tokens=budget_tokens)
    state = f"The session is {one.status}, in {one.phase}, after {one.iterations} iterations."
    show(one, as_json, "\n\n".join(filter(None, (state, one.task, one.context))))


@session.command()
def iterate(
    id: Id,
    summary: Text = None,
    decisions: Decisions = None,
    learnings: Annotated[list[str] | None, option("--learning", help="Kept for good. Repeat for several.")] = None,
    completed: Annotated[list[str] | None, option(help="Repeat for several.")] = None,
    blocked: Annotated[list[str] | None, option(help="Repeat for several.")] = None,
    error: Annotated[str | None, option(help="What went wrong.")] = None,
    root: Root = None,
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """Record the next iteration."""
    sent = given(decisions=decisions, learnings=learnings, completed=completed, blocked=blocked, error=error)
    summary = text_or_stdin(summary, optional=True)
    with connect() as link:
        result = link.memory.sessions.iterate(id, summary, user=link.user(user), **sent)
    _report(result, root, as_json, f"Recorded iteration {result.iteration}.")


@session.command()
def phase(
    id: Id,
    to: Annotated[str, typer.Argument(help="The phase to enter.", show_default=False)],
    summary: Text = None,
    decisions: Decisions = None,
    artifacts: Annotated[list[str] | None, option("--artifact", help="Repeat for several.")] = None,
    root: Root = None,
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """Close the current phase with a summary, and enter another."""
    sent = given(summary=text_or_stdin(summary, optional=True), decisions=decisions, artifacts=artifacts)
    with connect() as link:
        result = link.memory.sessions.phase(id, to, user=link.user(user), **sent)
    _report(result, root, as_json, f"Closed {result.closed}; now in {result.phase}.")


@session.command()
def finalize(
    id: Id,
    change_required: Annotated[str | None, option(help="What was asked for.")] = None,
    changes_made: Annotated[str | None, option(help="What was done.")] = None,
    feedback: Annotated[str | None, option(help="Stands in for --changes-made.")] = None,
    pr_url: Annotated[str | None, option(help="Can be added later.")] = None,
    files_modified: Annotated[list[str] | None, option("--file", help="A file changed. Repeat for several.")] = None,
    notes: Annotated[list[str] | None, option("--note", help="For whoever comes next. Repeat for several.")] = None,
    score: Annotated[float | None, option(help="Any measure of the run.")] = None,
    telemetry: Annotated[str | None, option(help="A JSON object.")] = None,
    root: Root = None,
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """End a session. Repeating it merges what is new."""
    sent = given(change_required=change_required, changes_made=changes_made, feedback=feedback, pr_url=pr_url)
    sent |= given(files_modified=files_modified, notes=notes, score=score, telemetry=telemetry)
    with connect() as link:
        result = link.memory.sessions.finalize(id, user=link.user(user), **sent)
    _report(result, root, as_json, "Finalized.")


def _report(result: "SessionWrite", root: Path | None, as_json: bool, text: str) -> None:
    """Files that come back are written under the root named on this command line, never one that the reply names."""
    from memoryd.project.placing import without_root_warning, write_returned

    if root is not None:
        result = write_returned(result, root)
    warnings = without_root_warning(result.warnings)
    if warnings != result.warnings:
        warnings.append("The session's project files were not written. Give --project-root to have them written.")
    for warning in warnings:
        warn(warning)
    show(result, as_json, "Nothing was stored, because memory is disabled." if result.reason else text)


@scratch.command()
def put(
    key: Key,
    session_id: InSession,
    value: Annotated[str | None, typer.Argument(help="Omitted or -, it is read from standard input.")] = None,
    parse: Annotated[bool, option("--parse", help="Read the value as JSON, not as text.")] = False,
    user: User = None,
    project: o.Unneeded = None,
    as_json: Json = False,
) -> None:
    """Set a value."""
    text = text_or_stdin(value) or ""
    with connect() as link:
        result = link.memory.scratch.put(
            session_id, key, json_value("value", text) if parse else text, user=link.user(user)
        )
    show(result, as_json, "")


@scratch.command()
def get(key: Key, session_id: InSession, user: User = None, project: o.Unneeded = None, as_json: Json = False) -> None:
    """Print a value."""
    with connect() as link:
        found = link.memory.scratch.get(session_id, key, user=link.user(user))
    show(found, as_json, _as_text(found.value))


@scratch.command("list")
def list_values(session_id: InSession, user: User = None, project: o.Unneeded = None, as_json: Json = False) -> None:
    """Show every value."""
    with connect() as link:
        pad = link.memory.scratch.list(session_id, user=link.user(user))
    show(pad, as_json, lambda: print_table(("Key", "Value"), ((key, _as_text(one)) for key, one in pad.values.items())))


@scratch.command()
def delete(
    key: Key, session_id: InSession, user: User = None, project: o.Unneeded = None, as_json: Json = False
) -> None:
    """Delete a value. Harmless to repeat."""
    with connect() as link:
        show(link.memory.scratch.delete(session_id, key, user=link.user(user)), as_json, "")


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
