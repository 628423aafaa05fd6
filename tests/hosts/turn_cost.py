"""The CPU time of one `claude -p` turn, with memoryd and without. It is a measurement, so `make test-hosts` skips it.

make test-hosts ARGS="tests/hosts/turn_cost.py -s"
"""

import json
import os
import resource
from pathlib import Path
from statistics import median

import pytest

from tests.hosts.agents import ClaudeCode
from tests.processes import eventually

ROUNDS = 15
TOPICS = ["cart totals", "invoice numbers", "refund queue", "tax rounding", "login sessions"]


def seconds_of(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def turn(agent, number):
    topic = TOPICS[number % len(TOPICS)]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    agent.ask(
        f"Why do the {topic} fail in case {number}?", f"The {topic} failed on an empty basket. Case {number} passes."
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.mark.hosts
def test_measure(set_up):
    alone, remembering = set_up(ClaudeCode), set_up(ClaudeCode)
    remembering.memoryd("install", "claude-code")
    for agent in (alone, remembering):
        turn(agent, 0)
    address = remembering.home / ".local/share/memoryd/background-server.json"
    eventually(address.exists)
    server = json.loads(address.read_text())["pid"]

    rounds = []
    for number in range(1, ROUNDS + 1):
        served = seconds_of(server)
        rounds.append((turn(alone, number), turn(remembering, number) + seconds_of(server) - served))

    assert len(remembering.memoryd("export").splitlines()) == ROUNDS + 1, "the hooks did not do their work"
    without, with_memoryd = map(median, zip(*rounds, strict=True))
    print(f"\nalone {without:.2f} s, with memoryd {with_memoryd:.2f} s, ratio {median(b / a for a, b in rounds):.2f}")
