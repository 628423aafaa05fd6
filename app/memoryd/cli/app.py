"""The list of commands."""

from typing import Annotated

import typer

from memoryd.cli import (
    hook,
    install,
    keys,
    project_use,
    projects,
    recall,
    records,
    recovery,
    service,
    sessions,
    sync,
    tasks,
    threads,
    transfer,
    users,
)
from memoryd.cli.output import ExitCode, log_warnings
from memoryd.system.version import VERSION

app = typer.Typer(
    name="memoryd",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (records.add, records.upsert, records.get, records.patch, records.delete):
    app.command()(command)
app.command(cls=recall.LookupCommand)(recall.lookup)
app.command("list")(recall.list_records)
for command in (recall.context, recall.bank, threads.threads, tasks.board, records.clear, records.reset):
    app.command()(command)
app.add_typer(sessions.session, name="session")
app.add_typer(sessions.scratch, name="scratch")
app.add_typer(tasks.task, name="task")
projects.project.command()(project_use.use)
app.add_typer(projects.project, name="project")
app.add_typer(users.users, name="users")
app.add_typer(keys.keys, name="keys")
app.command()(service.serve)
app.command()(service.mcp)
app.command()(service.stop)
app.command()(service.status)
app.command()(service.compact)
app.command("import")(transfer.import_files)
app.command()(transfer.export)
app.command()(sync.sync)
for command in (recovery.backup, recovery.restore, recovery.doctor):
    app.command()(command)
app.command()(install.install)
app.command()(hook.hook)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"memoryd {VERSION}")
        raise typer.Exit(ExitCode.OK)


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Memory for AI agents."""


def run() -> None:
    log_warnings()
    # On Windows, typer would replace $NAME, %NAME%, ~ and * in every argument, even in the text of a memory.
    app(prog_name="memoryd", windows_expand_args=False)
