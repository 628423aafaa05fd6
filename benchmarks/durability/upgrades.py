"""Migrate a stored database of each schema while the process is killed, or while a second one does the same.

A further migration, which only these checks have, makes sure that there is work to do whatever the schema.
"""

import random
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from pathlib import Path
from unittest.mock import patch

from alembic.config import Config
from alembic.script import ScriptDirectory

from benchmarks.durability.children import PATIENCE_SECONDS, child, once
from benchmarks.durability.stores import Clock, without_timers
from memoryd import Memory
from memoryd.config import Settings
from memoryd.store import migrate

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests/stored"

# It changes the schema and the rows, overflows the page cache into the log, and would show if it ran twice.
_FURTHER = """
import pathlib, time
from alembic import op
revision, down_revision = "further", {head!r}

def upgrade():
    op.execute("CREATE TABLE IF NOT EXISTS runs (filler)")
    op.execute("UPDATE records SET body = ' ' || body")
    op.execute("PRAGMA cache_size = 10")
    op.execute("INSERT INTO runs VALUES (zeroblob(1000000))")
    here = pathlib.Path(__file__).parents[1]
    (here / "reached").touch()
    while not (here / "released").exists():
        time.sleep(0.005)
    op.execute("UPDATE records SET body = substr(body, 2)")
"""


def head_revision() -> str:
    return str(ScriptDirectory(str(ROOT / "migrations")).get_current_head())


def stored_schemas() -> list[Path]:
    return sorted(path.parent for path in STORED.glob("*/export.jsonl"))


def upgrade(settings: Settings, scripts: Path, name: str, expected: bytes) -> None:
    def config(connection: object) -> Config:
        made = Config(attributes={"connection": connection})
        made.set_main_option("script_location", str(scripts).replace("%", "%%"))
        return made

    (scripts / name).touch()
    with (
        patch.object(migrate, "alembic_config", config),
        Memory(without_timers(settings), clock=Clock(), background=False) as memory,
        memory.export() as file,
    ):
        assert file.read() == expected


def _dump(settings: Settings) -> Iterator[str]:
    with closing(sqlite3.connect(settings.state_dir / "memory.db")) as connection:
        for table in ("sqlite_master", "alembic_version", "records"):
            yield from map(repr, connection.execute(f"SELECT * FROM {table}"))


def disturb(settings: Settings, stored: Path, *, kill_after: float | None) -> str:
    """Kill the first process in the middle of the migration, or so long after it is let go. Then start two at once."""
    shutil.copytree(stored / "state", settings.state_dir, dirs_exist_ok=True)
    scripts = Path(shutil.copytree(ROOT / "migrations", settings.state_dir / "migrations"))
    (scripts / "versions/further.py").write_text(_FURTHER.format(head=head_revision()))
    before, expected = [*_dump(settings)], (stored / "export.jsonl").read_bytes()

    with child(upgrade, settings, scripts, "doomed", expected) as process:
        once((scripts / "reached").exists, process)
        if kill_after is not None:
            (scripts / "released").touch()
            time.sleep(kill_after)
    undone = [*_dump(settings)] == before
    assert undone or kill_after is not None
    for mark in ("reached", "released"):
        (scripts / mark).unlink(missing_ok=True)

    with ExitStack() as stack:
        both = [stack.enter_context(child(upgrade, settings, scripts, name, expected)) for name in "ab"]
        if undone:
            once(lambda: all((scripts / mark).exists() for mark in ("a", "b", "reached")), both[0])
            time.sleep(0.2)  # for the other to reach the lock
        (scripts / "released").touch()
        for process in both:
            process.join(PATIENCE_SECONDS)
        assert [process.exitcode for process in both] == [0, 0]
    with closing(sqlite3.connect(settings.state_dir / "memory.db")) as connection:
        assert connection.execute("SELECT count(*) FROM runs").fetchall() == [(1,)]
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not list(settings.state_dir.glob("*set-aside*"))
    return "kills that left the old schema" if undone else "kills that left the new schema"


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    chance, tally = random.Random(seed), Counter[str]()
    for stored in stored_schemas():
        for lap in range(count):
            with new_store() as settings:
                tally[disturb(settings, stored, kill_after=chance.uniform(0, 0.03) if lap else None)] += 1
    return tally
