"""The commands for API keys."""

from typing import TYPE_CHECKING, Annotated

import typer

from memoryd.cli.connection import connect
from memoryd.cli.options import Id, Json, given, option, shared_scopes
from memoryd.cli.output import print_table, show, warn
from memoryd.errors import InvalidInputError

if TYPE_CHECKING:
    from memoryd.schemas.keys import ApiKey

keys = typer.Typer(help="Make, list and revoke API keys.", no_args_is_help=True)


@keys.command()
def create(
    user: Annotated[str | None, option("--user", "-u", help="The one user that the key reaches.")] = None,
    all_users: Annotated[bool, option("--all-users", help="Any user, who must be named on every call.")] = False,
    project: Annotated[str | None, option("--project", "-p", help="Write only this project; read global too.")] = None,
    read_only: Annotated[bool, option("--read-only", help="Write nothing.")] = False,
    shared: Annotated[
        list[str] | None, option("--shared", help="Let it read USER:PROJECT as well. Repeat for several.")
    ] = None,
    name: Annotated[str | None, option("--name", help="What the key is for.")] = None,
    as_json: Json = False,
) -> None:
    """Make a key and print it, this once. From the first one on, every request to the server needs a key."""
    if (user is not None) == all_users:
        raise InvalidInputError.at("--user", "give either it or --all-users")
    grants = shared_scopes(shared)
    with connect() as link:
        was_open = not link.memory.access().keys_required
        made = link.memory.keys.create(
            user=user,
            all_users=all_users,
            project=project,
            read_only=read_only,
            name=name,
            **given(shared=grants),
        )
    show(made, as_json, made.key)
    if was_open:
        warn(
            "From now on every request to the server needs a key. Commands on its own state folder need none; "
            "to administer it from elsewhere, set its api_key."
        )


@keys.command("list")
def list_keys(as_json: Json = False) -> None:
    """List the keys, without the keys themselves, which are not kept."""
    with connect() as link:
        found = link.memory.keys.list()
    headings = ("Id", "Name", "User", "Project", "May", "Made", "Shared")
    show(found, as_json, lambda: print_table(headings, map(_row, found.keys)))


@keys.command()
def revoke(id: Id, as_json: Json = False) -> None:
    """End a key at once. Revoking the last one does not open the server."""
    with connect() as link:
        revoked = link.memory.keys.revoke(id)
    show(revoked, as_json, f"Revoked {revoked.id}.")


def _row(key: "ApiKey") -> tuple[str, ...]:
    may = "nothing (revoked)" if key.revoked_at else "read" if key.read_only else "read, write"
    reach = key.user or "(all)", key.project or "(all)"
    shared = ", ".join(f"{grant.user}:{grant.project}" for grant in key.shared)
    return key.id, key.name or "", *reach, may, f"{key.created_at:%Y-%m-%d}", shared
