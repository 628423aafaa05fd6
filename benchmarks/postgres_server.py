"""A throwaway PostgreSQL on loopback, from the programs installed on this machine."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg

# A language's collation and not C, so that a query which depends on it shows.
_INITDB = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en", "--no-sync")
# PostgreSQL refuses to run as root.
_ACCOUNT = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None


class PostgresServer:
    def __init__(self, folder: Path, settings: dict[str, str]) -> None:
        self._programs = _programs()
        self._folder = folder
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.password = secrets.token_hex(12)
        self.url = f"postgresql://memoryd:{self.password}@127.0.0.1:{self.port}/postgres"
        (folder / "password").write_text(self.password)
        if _ACCOUNT:
            shutil.chown(folder, _ACCOUNT)
        self._run("initdb", "data", "--username=memoryd", "--auth=md5", "--pwfile=password", *_INITDB)
        everything = {"listen_addresses": "127.0.0.1", "port": self.port, "unix_socket_directories": "", **settings}
        with (folder / "data" / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in everything.items())

    def start(self) -> None:
        self._run("pg_ctl", "start", "--pgdata=data", "--log=server.log")

    def stop(self, *, crash: bool = False) -> None:
        if (self._folder / "data" / "postmaster.pid").exists():
            self._run("pg_ctl", "stop", "--pgdata=data", f"--mode={'immediate' if crash else 'fast'}")

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Its connections stay open, and nothing answers on them."""
        parent = (self._folder / "data" / "postmaster.pid").read_text().split()[0]
        with psycopg.connect(self.url) as sql:
            sessions = sql.execute("SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()").fetchall()
        with ExitStack() as thawing:
            for pid in (int(parent), *(row[0] for row in sessions)):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGSTOP)
                    thawing.callback(os.kill, pid, signal.SIGCONT)
            yield

    def _run(self, program: str, *arguments: str) -> None:
        command = [str(self._programs / program), *arguments]
        done = subprocess.run(command, cwd=self._folder, user=_ACCOUNT, capture_output=True, text=True, timeout=300)
        if done.returncode:
            log = self._folder / "server.log"
            raise RuntimeError(f"{program} failed: {done.stderr}{log.read_text() if log.exists() else ''}")


@contextmanager
def postgres_server(**settings: str) -> Iterator[PostgresServer]:
    with tempfile.TemporaryDirectory(prefix="memoryd-postgres-") as folder:
        server = PostgresServer(Path(folder), settings)
        server.start()
        try:
            yield server
        finally:
            server.stop(crash=True)


def _programs() -> Path:
    """Debian keeps the server's programs off the PATH."""
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not installed:
        raise SystemExit("This needs PostgreSQL 15 or later: install it, and put its initdb on the PATH.")
    return installed[-1].parent
