"""Run pytest with a throwaway PostgreSQL under every store that the tests open."""

import os
import subprocess
import sys

from benchmarks.postgres_server import postgres_server
from tests.databases import SERVER_VARIABLE

# The interfaces' own code and the parsers, which never see which database it is. tests/contract covers each one.
_LEFT_OUT = (
    *("cli", "client", "config", "transfer/formats", "agents", "mcp", "project", "system/test_redaction.py"),
    *(
        "capture",
        "platforms",
        "recall/embeddings/test_endpoints.py",
        "release/test_programs.py",
        "release/test_surface.py",
    ),
    *(f"test_{name}.py" for name in ("benchmarks", "docs", "package", "examples")),
    *(
        f"api/test_{name}.py"
        for name in ("fast_path", "fuzzing", "generated_key", "guard", "limits", "request_log", "problems", "server")
    ),
)

if __name__ == "__main__":
    with postgres_server(fsync="off", full_page_writes="off", max_connections="300") as server:
        environment = os.environ | {SERVER_VARIABLE: server.url}
        ignored = [f"--ignore=tests/{path}" for path in _LEFT_OUT]
        status = subprocess.call([sys.executable, "-m", "pytest", *ignored, *sys.argv[1:]], env=environment)
    sys.exit(status)
