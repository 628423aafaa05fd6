"""A scripted agent that takes two tickets through four phases, and keeps nothing but what it tells memoryd.

    make run
    .venv/bin/python examples/agent_loop.py --die-after 2    # is killed in the middle of the first ticket
    .venv/bin/python examples/agent_loop.py                  # resumes it, then starts the second

A real agent would send `prompt` or `context` to a model where this one reads SCRIPT.
"""

import argparse
import itertools
import os
import signal
from collections.abc import Callable
from typing import Any

import httpx

PROJECT = "example-shop"
PHASES = ("discovery", "planning", "building", "validation")
TASKS = {"SHOP-1": "Retry failed uploads.", "SHOP-2": "Show a progress bar during checkout."}
SCRIPT: dict[str, list[dict[str, Any]]] = {
    "SHOP-1": [
        {"summary": "Uploads fail on timeouts.", "learnings": ["The storage service times out after 30 seconds."]},
        {"summary": "Planned a retry wrapper.", "decisions": ["Retry three times with exponential backoff."]},
        {"summary": "Built it.", "completed": ["Added retry.py"], "decisions": ["Never retry a 4xx reply."]},
        {"summary": "All tests pass.", "completed": ["Tested with a flaky server"]},
    ],
    "SHOP-2": [
        {"summary": "Checkout gives no feedback."},
        {"summary": "Planned three steps.", "decisions": ["Count steps, not seconds."]},
        {"summary": "Built it.", "completed": ["Added the progress bar"]},
        {"summary": "Checked it at phone width."},
    ],
}


def work_on(http: httpx.Client, ticket: str, after_each_iteration: Callable[[], None]) -> None:
    def call(method: str, path: str, **options: Any) -> Any:
        return http.request(method, f"/v1/sessions{path}", **options).raise_for_status().json()

    if earlier := call("GET", "", params={"project": PROJECT, "ticket": ticket})["sessions"]:
        session = call("GET", f"/{earlier[0]['session_id']}")
        if session["status"] == "finalized":
            return
        print(f"=== Resuming {ticket} in {session['phase']}\n{session['context']}", flush=True)
    else:
        started = call("POST", "", json={"project": PROJECT, "ticket": ticket, "task": TASKS[ticket]})
        print(f"=== Starting {ticket}\n{started['prompt']}", flush=True)
        session = {"session_id": started["session_id"], "phase": PHASES[0], "iterations": 0}

    path, phase = f"/{session['session_id']}", session["phase"]
    for index in range(session["iterations"], len(PHASES)):
        if phase != PHASES[index]:
            phase = call("POST", f"{path}/phase", json={"to": PHASES[index]})["phase"]
        call("POST", f"{path}/iterations", json=SCRIPT[ticket][index])
        after_each_iteration()
    made = ". ".join(point for report in SCRIPT[ticket] for point in report.get("completed", ()))
    call("POST", f"{path}/finalize", json={"change_required": TASKS[ticket], "changes_made": made})
    print(f"=== Finished {ticket}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", default="http://127.0.0.1:8750")
    parser.add_argument("--die-after", type=int, metavar="ITERATIONS", help="kill this process, with no clean-up")
    options = parser.parse_args()
    done = itertools.count(1)

    def maybe_die() -> None:
        if next(done) == options.die_after:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

    with httpx.Client(base_url=options.url, trust_env=False) as http:
        try:
            for ticket in TASKS:
                work_on(http, ticket, maybe_die)
        except httpx.ConnectError:
            raise SystemExit(
                f"No memoryd answers at {options.url}. Start one with `make run`, or pass --url."
            ) from None


if __name__ == "__main__":
    main()
