"""Connecting to PostgreSQL: reading its URL, and giving up on a server that has stopped answering.

No message made here can hold the password. TCP cannot tell that a server hangs, because its kernel still acknowledges
everything, and a time limit on statements would end valid long ones too. So after a silence, a new connection
asks whether the server is there.
"""

import re
import threading
import time
from collections.abc import Generator
from typing import Any, NamedTuple

import psycopg
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import ConnectionTimeout

from memoryd.errors import ConfigError

# libpq would wait for minutes on a server that has vanished. The URL's own values win.
_DEFAULTS = {
    "fallback_application_name": "memoryd",
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "25000",
}
_UNREADABLE = (
    "database_url is not a PostgreSQL URL like postgresql://user:password@host:5432/database?sslmode=require. "
    "Check its port and parameters, and percent-encode any @ : / ? # % & or space in a value."
)

_PATIENCE_SECONDS = 5.0
_SILENT = "it does not answer"


class Address(NamedTuple):
    name: str
    parameters: dict[str, Any]


def read_url(url: str) -> Address:
    rest = url.partition("://")[2]
    # With a bare @ or / in it, libpq takes part of the password for the host or the database, and quotes that.
    if rest.count("@") > 1 or re.search(r"/(?:[^?]*|.*\?[^=]*)@|^[^/]*[?&]password=[^/]*@", rest):
        raise ConfigError(_UNREADABLE)
    try:
        given = conninfo_to_dict(f"postgresql://{rest}")
    except (ProgrammingError, ValueError):
        raise ConfigError(_UNREADABLE) from None
    if not re.fullmatch(r"[\d,]*", port := str(given.get("port", ""))):
        raise ConfigError(_UNREADABLE)
    server = str(given.get("host", "localhost")) + f":{port}" * bool(port.strip(","))
    name = f"PostgreSQL at {server}/{given.get('dbname', '')}".rstrip("/")
    return Address(name, _DEFAULTS | given | {"client_encoding": "UTF8"})


class Connector:
    def __init__(self, parameters: dict[str, Any]) -> None:
        self._parameters = parameters
        self._in_outage = False
        self._retrying = threading.Lock()
        self._asking = threading.Lock()
        self._verdicts: dict[tuple[str, int], tuple[float, bool]] = {}

    def connect(self) -> psycopg.Connection[Any]:
        try:
            connection = _Watchful.connect(autocommit=True, **self._parameters)
        except ConnectionTimeout:
            self._in_outage = True
            raise
        connection.connector = self
        # A connection pooler reports a made-up process id, and may use a session that lacks our prepared statements.
        if connection.execute("SELECT pg_backend_pid()").fetchone() != (connection.info.backend_pid,):
            connection.prepare_threshold = None
        return connection

    def require_answer(self) -> None:
        """In an outage one caller at a time waits for the server, or those who wait would take up every thread."""
        if self._in_outage and self._retrying.acquire(blocking=False):
            try:
                self._in_outage = self._times_out()
            finally:
                self._retrying.release()
        if self._in_outage:
            raise ConnectionTimeout(_SILENT)

    def is_silent(self, server: psycopg.ConnectionInfo) -> bool:
        """Check only this host, even if the URL lists several."""
        with self._asking:
            good_until, silent = self._verdicts.get((server.host, server.port), (0.0, False))
            if time.monotonic() >= good_until:
                silent = self._times_out(host=server.host, hostaddr=server.hostaddr, port=server.port)
                self._verdicts[server.host, server.port] = time.monotonic() + _PATIENCE_SECONDS, silent
                self._in_outage |= silent
            return silent

    def _times_out(self, **instead: Any) -> bool:
        try:
            psycopg.connect(**self._parameters | instead).close()
        except psycopg.Error as error:
            return isinstance(error, ConnectionTimeout)  # a server that refuses us is still alive
        return False


class _Watchful(psycopg.Connection[Any]):
    connector: Connector

    def wait(self, gen: Any, *arguments: Any, **options: Any) -> Any:
        return super().wait(self._watched(gen), *arguments, **options)

    def _watched(self, exchange: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        """psycopg resumes an exchange ten times a second, saying what the socket is ready for, if anything."""
        ready, heard_at = None, time.monotonic()
        while True:
            try:
                wanted = exchange.send(ready)
            except StopIteration as end:
                return end.value
            if ready := (yield wanted):
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > _PATIENCE_SECONDS and self.connector.is_silent(self.info):
                self.pgconn.finish()
                raise ConnectionTimeout(_SILENT)
