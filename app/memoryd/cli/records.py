"""Commands that write, read and delete records."""

import dataclasses
from typing import TYPE_CHECKING, Annotated, Any

import typer

from memoryd.cli import options as o
from memoryd.cli.connection import Connection, connect
from memoryd.cli.options import Id, Json, Scope, User, given, option, text_or_stdin, with_groups
from memoryd.cli.output import print_json, say, show, warn
from memoryd.cli.tables import print_record, print_records
from memoryd.errors import InvalidInputError
from memoryd.schemas.kinds import EXCHANGE

if TYPE_CHECKING:
    from memoryd.schemas.records import AddResult, UpsertResult

Content = Annotated[
    str | None, typer.Argument(help="The text. Omitted or -, it is read from standard input.", show_default=False)
]
DryRun = Annotated[bool, option("--dry-run", help="Only count.")]
Everywhere = Annotated[bool, option("--all-projects", help="Every project of this user, global included.")]
ExpectedVersion = Annotated[int | None, option(help="Only if the stored record has this version.")]
ShortTermOf = Annotated[str | None, option("--session", help="The session whose short-term memory goes.")]

_DISABLED = "Nothing was stored, because memory is disabled."


@dataclasses.dataclass
class Fields(o.Provenance):
    title: Annotated[str | None, option(help="A short heading.")] = None
    kind: Annotated[str | None, option("--kind", "-k", help="note, which ages out, or fact, decision, rule, ...")] = (
        None
    )
    key: Annotated[str | None, option(help="A name to upsert it by.")] = None
    paths: o.Paths = None
    severity: Annotated[str | None, option(help="Such as high.")] = None
    source: Annotated[str | None, option(help="Where it came from.")] = None
    category: Annotated[str | None, option(help="For research: sets how soon it goes stale.")] = None
    pinned: Annotated[bool | None, option("--pinned/--no-pinned", help="Keep it for good, first in context.")] = None
    created_at: Annotated[str | None, option(help="When it happened.")] = None
    expires_at: Annotated[str | None, option(help="When it goes stale.")] = None
    supersedes: Annotated[list[str] | None, option(help="The id of a record that this replaces.")] = None
    similar: Annotated[bool | None, option("--similar", help="Also show the records that it resembles.")] = None


def _record(content: str | None, fields: Fields, **more: Any) -> dict[str, Any]:
    has_other = fields.title is not None or more.get("merge_metadata") is not None
    sent = given(fields, content=text_or_stdin(content, optional=has_other), **more)
    if replaced := sent.pop("supersedes", None):
        sent["relations"] = [{"type": "supersedes", "to": record_id} for record_id in replaced]
    return sent


@with_groups
def add(
    content: Content = None,
    *,
    scope: Scope,
    fields: Fields,
    dedup: Annotated[bool, option("--dedup/--no-dedup", help="Skip it if it repeats a recent record.")] = True,
    as_json: Json = False,
) -> None:
    """Store a record, and print its id."""
    sent = _record(content, fields, dedup=dedup)
    with connect() as link:
        result = link.memory.add(**sent, **link.scope(scope))
    show(result, as_json, result.id or (f"Already stored as {result.existing_id}" if result.existing_id else _DISABLED))
    _show_remarks(result, as_json)


@with_groups
def upsert(
    content: Content = None,
    *,
    scope: Scope,
    fields: Fields,
    merge_metadata: Annotated[str | None, option(help="A JSON object of entries to change; null removes one.")] = None,
    expected_version: ExpectedVersion = None,
    expected_id: Annotated[str | None, option(help="Only if the key still names this record.")] = None,
    as_json: Json = False,
) -> None:
    """Create the record with this --key, or change the fields given."""
    sent = _record(
        content, fields, merge_metadata=merge_metadata, expected_version=expected_version, expected_id=expected_id
    )
    with connect() as link:
        result = link.memory.upsert(**sent, **link.scope(scope))
    show(result, as_json, f"{result.id} is at version {result.version}" if result.id else _DISABLED)
    _show_remarks(result, as_json)


def _show_remarks(result: "AddResult | UpsertResult", as_json: bool) -> None:
    if as_json:
        return
    for warning in result.warnings or ():
        warn(warning)
    if result.similar:
        say("Similar records:")
        print_records(result.similar)


def get(id: Id, user: User = None, project: o.Unneeded = None, as_json: Json = False) -> None:
    """Show one record in full."""
    with connect() as link:
        record = link.memory.get(id, user=link.user(user))
    show(record, as_json, lambda: print_record(record))


def delete(
    id: Id,
    user: User = None,
    project: o.Unneeded = None,
    expected_version: ExpectedVersion = None,
    as_json: Json = False,
) -> None:
    """Delete one record with its history."""
    with connect() as link:
        record = link.memory.delete(id, user=link.user(user), expected_version=expected_version)
    show(record, as_json, f"Deleted {record.id}")


@with_groups
def patch(
    *,
    scope: Scope,
    where: Annotated[str, option("--where", help='Which records, such as {"tags": "draft"}.')],
    changes: Annotated[str, option("--set", help='The fields to change, such as {"pinned": true}.')],
    all_projects: Everywhere = False,
    archived: Annotated[bool, option("--archived", help="Change the archive instead.")] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Change every record that --where matches."""
    sent = given(where=where, set=changes, all_projects=all_projects, archived=archived, dry_run=dry_run)
    with connect() as link:
        reach = given(user=link.user(scope.user), project=scope.project) if all_projects else link.scope(scope)
        result = link.memory.patch_where(**sent, **reach)
    show(result, as_json, f"{'Would change' if dry_run else 'Changed'} {result.changed} of {result.matched} matching.")


@with_groups
def clear(
    *,
    scope: Scope,
    session: ShortTermOf = None,
    kinds: o.Kinds = None,
    where: o.Where = None,
    all_projects: Everywhere = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Delete a project's long-term memory and exchanges, or one --session's short-term memory. It never asks."""
    with connect() as link:
        parts = [given(session=session, kinds=kinds, term="long" if session is None else "short")]
        if where is not None:  # it takes what `list --where` shows, of any kind
            parts = [given(session=session, kinds=kinds, where=where)]
        elif session is None and (not kinds or EXCHANGE in kinds):  # or the hooks would go on recalling past work
            parts.append({"kinds": [EXCHANGE]})
        _clear(link, scope, parts, all_projects=all_projects, dry_run=dry_run, as_json=as_json)


@with_groups
def reset(
    *,
    scope: Scope,
    session: ShortTermOf = None,
    all_projects: Everywhere = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Delete a project's long-term memory and its short-term memory: one --session's, or all. It never asks."""
    with connect() as link:
        parts = [{}] if session is None else [{"session": session, "term": "short"}, {"term": "long"}]
        _clear(link, scope, parts, all_projects=all_projects, dry_run=dry_run, as_json=as_json)


def _clear(
    link: Connection, scope: Scope, parts: list[dict[str, Any]], *, all_projects: bool, dry_run: bool, as_json: bool
) -> None:
    if all_projects:
        reach = given(user=link.user(scope.user), project=scope.project, all_projects=True)
    elif (reach := link.scope(scope))["project"] == "global" and scope.project is None:
        raise InvalidInputError.at(
            "--project", "is needed here: global is cleared only by --project global or --all-projects"
        )
    cleared = sum(link.memory.clear(**reach, **part, dry_run=dry_run).cleared for part in parts)
    if as_json:
        print_json({"cleared": cleared})
    else:
        say(f"{'Would clear' if dry_run else 'Cleared'} {cleared} from {reach.get('project', 'all projects')}.")
