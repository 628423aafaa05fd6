"""Find, start and stop the background server, which spares each hook the second that opening the store takes.

Nobody waits for it to start, and nobody depends on it: whoever finds none opens the store. To ask it to stop, remove
its address file. That needs no process id and no signal, so it is the same on every system.
"""

import os
import re
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from memoryd.config.discovery import AddressFile, Server, running_server
from memoryd.config.places import CONFIG_VARIABLE, ENV_PREFIX, config_file
from memoryd.config.quick import QuickSettings
from memoryd.errors import MemorydError
from memoryd.system import version
from memoryd.system.disk import make_private_folder

NAME = "background-server"

_LEAST_SECONDS_BETWEEN_STARTS = 60
_MOST_SECONDS_TO_STOP = 30
# These choose the file, the folder or the caller's scope, and do not change how a server behaves.
_NOT_THE_SERVERS = {CONFIG_VARIABLE, *(ENV_PREFIX + name for name in ("STATE_DIR", "USER", "PROJECT"))}


def address_file(state_dir: Path) -> AddressFile:
    return AddressFile(state_dir, NAME)


def log_file(state_dir: Path) -> Path:
    return state_dir / f"{NAME}.log"


def stamp() -> int:
    """Changes with the installed code, the config file and the variables. A server is used only if it has the same."""
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    settings = sorted(
        one for one in variables.items() if one[0].startswith(ENV_PREFIX) and one[0] not in _NOT_THE_SERVERS
    )
    files: list[object] = [version.VERSION]
    for path in filter(None, (Path(version.__file__), config_file())):
        with suppress(OSError):
            found = path.stat()
            files.append((found.st_ino, found.st_mtime_ns, found.st_size))
    return zlib.crc32(ascii((settings, files)).encode())


def find(state_dir: Path) -> Server | None:
    """The background server, if it would do just what this process would."""
    posted = address_file(state_dir).read()
    return Server(posted["url"], posted["api_key"]) if posted and posted.get("stamp") == stamp() else None


def find_or_start(settings: QuickSettings) -> Server | None:
    """For a caller that has found no other server. One that this starts is for the callers that come later."""
    if not (settings.background_server and settings.enabled):
        return None
    if server := find(settings.state_dir):
        return server
    address = address_file(settings.state_dir)
    if (posted := address.read()) and _should_give_way(posted):
        address.withdraw()
    elif not address.is_held():
        with suppress(OSError, MemorydError):  # opening the store will say what is wrong with the folder
            _start(settings.state_dir)
    return None


def start_if_needed(settings: QuickSettings) -> None:
    if not (settings.url or running_server(settings.state_dir, settings.database_url)):
        find_or_start(settings)


@contextmanager
def stopped(state_dir: Path) -> Iterator[bool]:
    """Stop the background server, and keep another from starting meanwhile. Yields False if it would not stop."""
    address, deadline = address_file(state_dir), time.monotonic() + _MOST_SECONDS_TO_STOP
    if not address.lock_path.exists():  # none ever ran here, and a mistyped folder should not be made
        yield True
        return
    while time.monotonic() < deadline:
        address.withdraw()  # at each try, since one that is still starting posts its address later
        with address.holding() as is_held:
            if is_held:
                yield True
                return
        time.sleep(0.05)
    yield False


def _should_give_way(posted: dict[str, Any]) -> bool:
    """Two agents with different variables must not replace each other's server at every prompt."""
    theirs, ours = ([*map(int, re.findall(r"\d+", str(one)))] for one in (posted.get("version"), version.VERSION))
    return theirs < ours or (theirs == ours and not _is_recent(posted.get("started", 0)))


def _is_recent(moment: float) -> bool:
    return abs(time.time() - moment) < _LEAST_SECONDS_BETWEEN_STARTS


def _start(state_dir: Path) -> None:
    """Several may do this at once. The lock admits one server, and the others end before their heavy imports."""
    make_private_folder(state_dir)
    with open(log_file(state_dir), "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as log:
        # The log holds only faults, and a server that cannot start should not be tried at every hook.
        written = os.fstat(log.fileno())
        if not (written.st_size and _is_recent(written.st_mtime)):
            log.truncate(0)
            launch(["serve", "--background"], log)


def launch(arguments: list[str], log: IO[bytes]) -> None:
    """Start memoryd with none of the agent's pipes, which it reads to their end, and outside its process group."""
    import subprocess

    command = [sys.executable, "-P", "-m", "memoryd", *arguments]
    options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP
        try:
            subprocess.Popen(command, creationflags=flags | subprocess.CREATE_BREAKAWAY_FROM_JOB, **options)
        except PermissionError:  # the agent's job allows no way out, so the server ends with the agent
            subprocess.Popen(command, creationflags=flags, **options)
    else:
        # The shell ends at once, so the server is nobody's child: no zombie, and not in the tree of `memoryd mcp`.
        subprocess.run(["/bin/sh", "-c", '"$@" &', "sh", *command], start_new_session=True, check=False, **options)
