"""Through a real PgBouncer, in transaction mode."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest

from memoryd import StorageError
from tests.processes import eventually

PGBOUNCER = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")

pytestmark = [pytest.mark.postgres, pytest.mark.skipif(not PGBOUNCER, reason="needs pgbouncer")]


@pytest.fixture
def pooled(own_server):
    """The URL of a pooler before `own_server`."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        assert pooler.poll() is None
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        Path(folder, "users").write_text(f'"memoryd" "{own_server.password}"\n')
        Path(folder, "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={own_server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {port}\nunix_socket_dir =\nauth_type = md5\nauth_file = users\npool_mode = transaction\n"
        )
        account = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        with subprocess.Popen([PGBOUNCER, "--quiet", "pgbouncer.ini"], cwd=folder, user=account) as pooler:
            try:
                eventually(listening)
                yield own_server.url.replace(f":{own_server.port}/", f":{port}/")
            finally:
                pooler.kill()


def test_a_setting_in_the_url_is_refused_with_the_way_that_works(replica, own_server, pooled):
    with pytest.raises(StorageError, match=r"ALTER ROLE .* SET search_path"):
        replica("one", database_url=f"{pooled}?options=-csearch_path%3Dagents%20-cwork_mem%3D8MB")

    with psycopg.connect(own_server.url, autocommit=True) as sql:
        sql.execute("CREATE SCHEMA agents; ALTER ROLE memoryd SET search_path = agents")
        with replica("one", database_url=pooled) as memory:
            memory.add("through the pooler")
            assert len(memory.lookup("pooler").results) == 1
        assert sql.execute("SELECT count(*) FROM agents.records").fetchone() == (1,)
