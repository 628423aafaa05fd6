"""Ask for erasure on a disk that is nearly full. The disk is a tmpfs that only one child process sees."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.notes import notes
from memoryd import Memory
from memoryd.errors import StorageError

IN_A_NAMESPACE = ("unshare", "--map-root-user", "--mount")

_SECRET = "a secret called qzxjkvw"


class Outcome(NamedTuple):
    code: str | None
    message: str
    free_before: int
    free_after: int
    erased_later: bool
    """By a second compaction, once there was room."""


def on_a_small_disk(parent: Path, records: int) -> Outcome:
    command = [*IN_A_NAMESPACE, sys.executable, "-m", __name__, tempfile.mkdtemp(dir=parent), str(records)]
    return Outcome(*json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[1], timeout=600)))


def _try(disk: Path, records: int) -> Outcome:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={16 + records // 100}m", "tmpfs", disk], check=True)
    database, ballast = disk / "state/memory.db", disk / "ballast"
    with Memory(state_dir=database.parent, database_url=None, background=False, keep_files=False) as memory:
        memory.add(_SECRET, session="second")
        for _ in range(records // 500):
            memory.add_batch([{**note, "dedup": False} for note in notes(500, projects=1)])
        memory.add("deleted, so that compaction empties the WAL", session="first")
        memory.clear(user="default", project="global", session="first")
        memory.compact()
        memory.clear(user="default", project="global", session="second")
        ballast.write_bytes(bytes(shutil.disk_usage(disk).free - database.stat().st_size // 3))
        code, message, before = None, "", shutil.disk_usage(disk).free
        try:
            memory.compact()
        except StorageError as error:
            code, message = error.code, str(error)
        after = shutil.disk_usage(disk).free
        memory.add("writes go on")
        ballast.unlink()
        memory.compact()
        found = subprocess.run(["grep", "-rqF", _SECRET, disk], check=False).returncode != 1
    return Outcome(code, message, before, after, erased_later=not found)


if __name__ == "__main__":
    print(json.dumps(_try(Path(sys.argv[1]), int(sys.argv[2]))))
