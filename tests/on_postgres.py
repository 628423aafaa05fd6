"""Run pytest with a throwaway PostgreSQL under every store that the tests open."""

import os
import subprocess
import sys

from benchmarks.postgres_server import postgres_server
from tests.databases import SERVER_VARIABLE

if __name__ == "__main__":
    with postgres_server(fsync="off", full_page_writes="off", max_connections="300") as server:
        environment = os.environ | {SERVER_VARIABLE: server.url}
        status = subprocess.call([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment)
    sys.exit(status)
