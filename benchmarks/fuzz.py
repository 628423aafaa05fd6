"""Schemathesis over the OpenAPI document: no 500, and no reply outside the schema."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from benchmarks.server import serving
from memoryd.verbs import examples

_ADMINISTRATOR = "fuzzing"
_CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
_FIXED = [
    ("^GET /v1/events$", "query.follow", "false"),  # a stream that follows never ends
    # With made-up ids, these bodies would get no further than a 404.
    ("^PATCH ", "path.id", examples.RECORD_ID),
    ("/(iterations|phase|scratch/.*)$", "path.id", examples.SESSION_ID),
    ("/finalize$", "path.id", examples.ENDED_SESSION_ID),
    ("/move$", "path.id", examples.TASK_ID),
]
_CONFIG = "".join(
    f'[[operations]]\ninclude-name-regex = "{routes}"\nparameters = {{ "{name}" = "{value}" }}\n'
    for routes, name, value in _FIXED
)
_HOOKS = """
import schemathesis

schemathesis.serializer.alias("application/jsonl", "text/plain")


@schemathesis.hook
def map_headers(context, headers):
    # Generated idempotency keys repeat, so most writes would be refused before they did anything.
    return headers and {name: value for name, value in headers.items() if name != "Idempotency-Key"}


@schemathesis.hook
def before_call(context, case, kwargs):
    # The records of the examples must last the run.
    if case.path == "/v1/clear" and isinstance(case.body, dict) and case.body.get("user") == "default":
        case.body["dry_run"] = True
"""


def fuzz(*options: str, seed: int, as_user: bool = False) -> subprocess.CompletedProcess[str]:
    """Run it with these options of its own, against a new server that holds the records of the examples."""
    with (
        serving(api_key=_ADMINISTRATOR) as url,
        httpx.Client(base_url=url, headers={"Authorization": f"Bearer {_ADMINISTRATOR}"}, trust_env=False) as http,
        tempfile.TemporaryDirectory() as folder,
    ):
        http.post("/v1/import", content=examples.IMPORT, timeout=60).raise_for_status()
        http.get("/openapi.json", timeout=120)  # the first one is slow to make, and Schemathesis waits ten seconds
        rights = {"user": "default", "project": examples.PROJECT}
        key = http.post("/v1/keys", json=rights).json()["key"] if as_user else _ADMINISTRATOR
        Path(folder, "schemathesis.toml").write_text(_CONFIG, encoding="utf-8")
        Path(folder, "hooks.py").write_text(_HOOKS, encoding="utf-8")
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options),
            *(f"--header=Authorization: Bearer {key}", f"--checks={_CHECKS}", f"--seed={seed}"),
            *("--generation-database=none", "--suppress-health-check=all", "--request-timeout=60", "--no-color"),
        ]
        environment = os.environ | {"no_proxy": "*", "PYTHONUTF8": "1", "SCHEMATHESIS_HOOKS": "hooks"}
        return subprocess.run(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--seconds", type=int, default=300, help="how long to go on")
    parser.add_argument("--seed", type=int, default=1, help="the same seed starts with the same requests")
    parser.add_argument("--as-user", action="store_true", help="send a project's key, not the administrator's")
    options = parser.parse_args()
    run = fuzz(f"--max-time={options.seconds}", "--continue-on-failure", seed=options.seed, as_user=options.as_user)
    print(run.stdout)
    sys.exit(run.returncode)


if __name__ == "__main__":
    main()
