"""After `memoryd install`, what reaches the model from inside each real agent, and what is kept."""

import json

import pytest

from tests.hosts.agents import AGENTS

pytestmark = pytest.mark.hosts


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent(request, set_up):
    agent = set_up(request.param)
    agent.memoryd("install", agent.name)
    agent.approve_hooks()
    return agent


def test_the_first_session_has_the_rules_and_the_tools_and_may_look_up_unasked(agent):
    agent.memoryd("add", "Never push to the zebra branch.", "--kind", "rule")
    agent.memoryd("add", "Invoices are numbered by the quokka service.", "--kind", "fact", "--project", "billing")
    lookup = agent.lookup("invoices")
    lookup.arguments["project"] = "billing"

    first, second = agent.ask("Hello", lookup)

    assert (first.count("zebra"), agent.sign_of_tools in first, "quokka" in first) == (1, True, False)
    assert "quokka" in second
    (host,) = json.loads(agent.memoryd("status", "--json"))["hosts"]
    assert (host["host"], host["hooks"], host["tools"], bool(host["last_heard"])) == (agent.name, True, True, True)


def test_the_next_session_knows_the_work_until_memoryd_is_removed(agent):
    agent.ask("Where should the cart live?", agent.write("cart.py"), "The shopping cart now lives in Redis.")
    (kept,) = map(json.loads, agent.memoryd("export").splitlines())
    assert ("Where should the cart live?" in kept["content"], kept["paths"]) == (True, ["cart.py"])

    assert "lives in Redis" in agent.ask("Where does the shopping cart live?")[0]

    agent.memoryd("install", agent.name, "--remove")
    (request,) = agent.ask("Where does the shopping cart live?")
    assert ("Redis" in request, agent.sign_of_tools in request) == (False, False)


def test_a_correction_sticks_and_a_file_brings_its_notes(agent):
    agent.ask("From now on, always use pnpm and never npm.")
    agent.memoryd("add", "Amounts are rounded by the walrus method.", "--kind", "note", "--path", "tax.py")
    # A session starts with the newest few notes, which must not include that one.
    agent.put("notes.jsonl", "".join(json.dumps({"content": f"Shelf {number} is full."}) + "\n" for number in range(9)))
    agent.memoryd("import", agent.home / "notes.jsonl", "--project", "shop")

    before, after = agent.ask("Add the zod package", agent.write("tax.py"))

    assert ("pnpm" in before, "walrus" in before, "walrus" in after) == (True, False, True)
