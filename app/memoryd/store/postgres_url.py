"""Read a PostgreSQL URL. No message made here, or from what is returned, can hold the password."""

import re
from typing import Any, NamedTuple

from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict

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
