"""A client generated from the served document, with the generator's default options, compiles and works."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

pytestmark = pytest.mark.typescript


def run(folder, program, *arguments):
    found = shutil.which(program)
    assert found, f"{program} is not installed; on Debian: apt-get install npm"
    done = subprocess.run([found, *arguments], cwd=folder, capture_output=True, encoding="utf-8", timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")  # so it runs before HOME is replaced, and npm has the developer's registry and cache
def project(tmp_path_factory):
    folder = shutil.copytree(Path(__file__).with_name("typescript"), tmp_path_factory.mktemp("typescript") / "client")
    run(folder, "npm", "install", "--include=dev", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund")
    return folder


def test_a_generated_client_compiles_strictly_and_sends_only_what_was_written(project, start_server):
    server = start_server(api_key="administrator")
    (project / "openapi.json").write_bytes(server.http.get("/openapi.json").content)
    run(project, "npm", "run", "--no-update-notifier", "build")
    assert json.loads(run(project, "node", "client.js", server.url, "administrator")) == {
        "patched": ["preference", "Prefers aisle seats", "travel"],
        "conflict": ["version_conflict", 2],
        "upserted": [["Lives in Bergen", True]],
        "batch": [True, True],
        "found": [["ann", "PREFERS AISLE SEATS", True]],
        "context": True,
        "filtered": ["Paid for a taxi"],
        "listed": [["Paid for a taxi", {"amount": 40, "approved": True}]],
        "upserts": [3],
        "iteration": 1,
        "task": "task",
        "cleared": 1,
        "threads": [["chat", 1]],
        "deleted": 1,
        "users": ["ann"],
        "revoked": "unauthorized",
    }
