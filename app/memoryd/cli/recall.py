"""Commands that find records."""

import subprocess
from collections import Counter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from memoryd.cli import options as o
from memoryd.cli.connection import connect
from memoryd.cli.options import Filters, Json, Scope, given, option, text_or_stdin, with_groups
from memoryd.cli.output import print_json, print_table, say, show, warn
from memoryd.cli.tables import print_records, related_history
from memoryd.errors import InvalidInputError

Query = Annotated[
    list[str] | None,
    typer.Argument(metavar="QUERY", help="Plain text, or - for standard input.", show_default=False),
]

_MOST_PATHS = 1_000
_NEWEST_IN_BANK = 10

_NAMES = ("--name-only", "-z", "--no-renames")


class LookupCommand(TyperCommand):
    """Lets `--changed` stand without a value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        following = [*args[1:], "-"]
        bare = [word == "--changed" and after.startswith("-") for word, after in zip(args, following, strict=False)]
        return super().parse_args(ctx, [word + "=" * alone for word, alone in zip(args, bare, strict=True)])


def _text(words: list[str] | None) -> str | None:
    return text_or_stdin(" ".join(words)) if words else None


@with_groups
def lookup(
    query: Query = None,
    *,
    scope: Scope,
    filters: Filters,
    paths: o.Paths = None,
    shared: o.Shared = None,
    min_strength: o.MinStrength = None,
    changed: Annotated[
        str | None, typer.Option(metavar="[REV]", help="Take paths from git: the working tree, a commit or a range.")
    ] = None,
    markdown: Annotated[bool, option("--markdown", help='Print a "Related history" block for a pull request.')] = False,
    as_json: Json = False,
) -> None:
    """Find records by text, by paths or fingerprint, or with none of them the newest."""
    from memoryd.schemas.queries import LookupResult

    text = _text(query)
    if changed is not None:
        paths = [*(paths or ()), *changed_paths(changed)]
        if len(paths) > _MOST_PATHS:
            warn(f"{len(paths)} paths have changed; only the first {_MOST_PATHS} are looked up.")
            del paths[_MOST_PATHS:]
    if changed is not None and not (paths or text or filters.fingerprint):
        result = LookupResult(results=[])  # with nothing to ask, a lookup would give the newest
    else:
        with connect() as link:
            sent = given(filters, paths=paths, shared=o.shared_scopes(shared), min_strength=min_strength)
            result = link.memory.lookup(text, **sent, **link.scope(scope))
    if as_json or result.results:
        show(
            result,
            as_json,
            related_history(result.results)
            if markdown
            else lambda: print_records(result.results, with_project=filters.all_projects or bool(shared)),
        )
    if result.hint and not as_json:
        warn(result.hint.replace(". Look up again with archived: true.", "; add --archived."))
    elif not (as_json or result.results):
        warn("Nothing matches.")


@with_groups
def context(
    query: Query = None,
    *,
    scope: Scope,
    filters: Filters,
    paths: o.Paths = None,
    shared: o.Shared = None,
    min_strength: o.MinStrength = None,
    budget_tokens: o.Budget = None,
    max_chars: Annotated[int | None, option(help="The most characters.")] = None,
    format: Annotated[str | None, option(help="markdown or toon.")] = None,
    current_session: Annotated[str | None, option(help="The session that the agent is in.")] = None,
    current_phase: Annotated[str | None, option(help="The phase that the agent is in.")] = None,
    as_json: Json = False,
) -> None:
    """Print the records that matter as a block for a prompt."""
    position = given(current_session=current_session, current_phase=current_phase)
    sent = given(
        filters, query=_text(query), paths=paths, budget_tokens=budget_tokens, max_chars=max_chars, format=format
    )
    with connect() as link:
        reach = given(shared=o.shared_scopes(shared), min_strength=min_strength)
        result = link.memory.context(**sent, **position, **reach, **link.scope(scope))
    show(result, as_json, result.text)
    if result.hint and not as_json:
        warn(result.hint)


@with_groups
def list_records(
    *,
    scope: Scope,
    filters: Filters,
    key: Annotated[str | None, option(help="With this key.")] = None,
    only_stale: Annotated[bool, option("--only-stale", help="Just those that need a re-check.")] = False,
    as_of: Annotated[str | None, option(help="What was current at this time.")] = None,
    order: Annotated[str | None, option(help="newest, oldest, or updated for the latest change first.")] = None,
    cursor: Annotated[str | None, option(help="Where the page before ended.")] = None,
    as_json: Json = False,
) -> None:
    """List records, newest first."""
    with connect() as link:
        page = link.memory.list(
            **given(filters, key=key, only_stale=only_stale, as_of=as_of, order=order, cursor=cursor),
            **link.scope(scope),
        )
    show(
        page,
        as_json,
        (lambda: print_records(page.records, with_project=filters.all_projects)) if page.records else "No records.",
    )
    if page.hint and not as_json:
        warn(page.hint)
    if page.next_cursor and not as_json:
        warn(f"There are more; add --cursor={page.next_cursor}")


@with_groups
def bank(
    *,
    scope: Scope,
    all_projects: o.AllProjects = False,
    include_global: o.IncludeGlobal = None,
    kinds: o.Kinds = None,
    as_json: Json = False,
) -> None:
    """Sum up what is remembered for this project and global: counts by kind, and the newest records."""
    from memoryd.schemas.kinds import plain_kind

    with connect() as link:
        here = link.scope(scope)
        found = link.memory.projects(user=here["user"])
        stored, here["project"] = found.projects, (found.renamed or {}).get(here["project"], here["project"])
        wanted = given(all_projects=all_projects, kinds=kinds, term=None if kinds else "long", limit=_NEWEST_IN_BANK)
        newest = link.memory.list(**here, **wanted, **given(include_global=include_global)).records
    projects_seen = {one.project for one in stored} - {"global"} if all_projects else {here["project"]}
    if include_global is not False:
        projects_seen.add("global")
    kinds_seen = {*map(plain_kind, kinds or ())}
    counts = {
        one.project: {kind: count for kind, count in one.kinds.items() if not kinds or plain_kind(kind) in kinds_seen}
        for one in stored
        if one.project in projects_seen
    }
    if as_json:
        projects = [{"project": name, "records": sum(some.values()), "kinds": some} for name, some in counts.items()]
        print_json({**here, "projects": projects, "records": [record.model_dump(mode="json") for record in newest]})
    elif rows := [(name, *count) for name, some in counts.items() for count in Counter(some).most_common()]:
        print_table(("Project", "Kind", "Records"), rows)
        say("")
        print_records(newest, with_project=True)
    else:
        say(f"Nothing is remembered yet for {'any project' if all_projects else here['project']}.")


def changed_paths(revision: str) -> list[str]:
    """In the working tree if `revision` is empty, else in that commit or range. From the repository's root."""
    top = ("-C", _git("rev-parse", "--show-toplevel").rstrip("\n"))
    if not revision:
        status = _git(*top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        names = [entry[3:] for entry in status.split("\0")]
    elif ".." in revision:
        names = _git(*top, "diff", *_NAMES, "--end-of-options", revision, "--").split("\0")
    else:
        commit = (
            "show",
            "--format=",
            "-m",
            "--first-parent",
            *_NAMES,
            "--end-of-options",
            f"{revision}^{{commit}}",
            "--",
        )
        names = _git(*top, *commit).split("\0")
    return list(dict.fromkeys(name for name in names if name.strip()))


def _git(*arguments: str) -> str:
    try:
        done = subprocess.run(["git", *arguments], capture_output=True, encoding="utf-8", errors="replace", check=False)
    except FileNotFoundError:
        raise InvalidInputError.at("--changed", "needs git, which is not on the PATH") from None
    if done.returncode:
        cause = done.stderr.strip().partition("\n")[0]
        raise InvalidInputError.at(
            "--changed", f"takes nothing, a commit or a range, in a repository; git said: {cause}"
        )
    return done.stdout
