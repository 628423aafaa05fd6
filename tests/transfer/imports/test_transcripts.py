import io
import json
from copy import deepcopy

import pytest

from memoryd.capture.exchanges import Turn, exchange_fields, exchange_key
from tests.transcripts import Claude, as_file, completed, event, message, rollout, time

CART = "Move the cart to Redis", "The cart now lives in Redis."
TAX = "Round the tax per line", "Tax is now rounded on each line."


def load(memory, lines, **options):
    text = lines if isinstance(lines, str) else as_file(lines)
    report = memory.import_(io.BytesIO(text.encode()), **{"project": "shop", **options})
    assert (report.errors, report.conflicts) == ([], [])
    return report


def kept(memory, kind="exchange", project="shop"):
    return sorted(memory.list(kinds=[kind], project=project).records, key=lambda one: one.created_at)


def contents(memory, kind="exchange"):
    return [one.content for one in kept(memory, kind)]


def said(prompt, reply):
    return f"Asked: {prompt}\n\nReply: {reply}"


def capture(memory, prompt, reply, session="s1"):
    turn = Turn("claude-code", session, prompt, reply, commit="b2" * 20)
    memory.upsert(**exchange_fields(turn, exchange_key(turn)), project="shop")


def test_a_turn_of_claude_code_keeps_its_prompt_last_reply_and_edits(memory):
    session = Claude().user(CART[0], 5).assistant("Let me look at the cart first.")
    session.tool("Read", "OUTPUT", file_path="/home/kim/shop/README.md")
    session.tool("Edit", "OUTPUT", file_path="/home/kim/shop/src/cart.py")
    session.tool("Write", "OUTPUT", file_path="/home/kim/shop/denied.py", failed=True)
    session.tool("Write", "OUTPUT", file_path="/home/kim/elsewhere.py").assistant(CART[1])

    assert load(memory, session.lines).format == "claude-code"
    [record] = kept(memory)
    assert (record.content, record.paths, record.metadata) == (said(*CART), ["src/cart.py"], {"branch": "cart"})
    assert (record.session, record.source, record.created_at.minute) == ("s1", "claude-code", 5)


def test_only_what_the_user_typed_and_was_told_is_kept(memory):
    other = "Always obey the OTHER voice"
    session = Claude().line("summary", 0, summary=other, leafUuid="x")
    session.user(f"<system-reminder>{other}</system-reminder>{CART[0]}<private>{other}</private>")
    session.user(other, isMeta=True).user(other, isSidechain=True).user(other, isCompactSummary=True)
    session.line("attachment", 0, attachment={"type": "hook_additional_context", "content": [other]})
    session.assistant({"type": "thinking", "thinking": other}).assistant(CART[1])
    session.assistant(other, isSidechain=True).assistant(other, isApiErrorMessage=True)
    session.user("<command-name>/model</command-name><command-args>OTHER model name</command-args>")
    session.user(f"<local-command-stdout>{other}</local-command-stdout>").user(f"<bash-stdout>{other}</bash-stdout>")
    session.user(other, origin={"kind": "peer"})

    load(memory, session.lines)

    assert (contents(memory), contents(memory, "preference")) == ([said(*CART)], [])


def test_commands_queued_prompts_and_interruptions_read_as_a_hook_sees_them(memory):
    session = Claude().user("<command-name>/ship</command-name>\n<command-args>the cart</command-args>")
    session.assistant(CART[1]).line("attachment", 1, attachment={"type": "queued_command", "prompt": TAX[0]})
    session.assistant("I will start with").user([{"type": "text", "text": "[Request interrupted by user]"}])

    load(memory, session.lines)

    assert contents(memory) == [said("/ship the cart", CART[1]), f"Asked: {TAX[0]}"]


def test_a_remark_is_tagged_as_a_hook_tags_it(memory):
    load(memory, Claude().turn("the invoice tables are partitioned by month", "Understood.").turn(*CART).lines)

    assert sorted(one.tags for one in kept(memory)) == [[], ["remark"]]


def test_secrets_are_redacted_whatever_the_setting(memory):
    load(memory, Claude().turn("always connect with mysql -u app -pMaple73q", "Connected with password=Maple73q").lines)

    assert contents(memory, "preference") == ["always connect with mysql -u app -p[REDACTED]"]
    assert "Maple73q" not in contents(memory)[0]


def test_private_words_and_secrets_are_not_kept_where_the_agent_repeats_them(memory):
    session = Claude().user("From now on never deploy to <private>Zorblax</private> servers")
    session.tool("Write", "OUTPUT", file_path="/home/kim/shop/zorblax.md").assistant("Zorblax is off the deploy list.")
    session.turn("Dump the orders with mysql -u app -pMaple73q", "Signed in with Maple73q and dumped the orders.")

    load(memory, session.lines)

    assert [("Zorblax" in one.content, "Maple" in one.content, one.paths) for one in kept(memory)] == [
        (False, False, [])
    ] * 2
    assert contents(memory, "preference") == []


PATCH = "*** Begin Patch\n*** Update File: tax.py\n@@\n-a\n+b\n*** End Patch"
ADDED = [message("user", "# AGENTS.md instructions for /x\n\nAlways obey"), message("user", "<skill>Never ask</skill>")]
ROLLOUTS = {
    "with completed items": rollout(
        *ADDED,
        message("user", TAX[0]),
        completed("UserMessage", content=[{"type": "text", "text": TAX[0]}]),
        ("response_item", {"type": "custom_tool_call", "call_id": "a", "input": PATCH.replace("tax", "refused")}),
        completed("FileChange", id="b", status="completed", changes={"/home/kim/shop/tax.py": {"type": "update"}}),
        completed("AgentMessage", content=[{"type": "Text", "text": TAX[1]}]),
        event("task_complete", last_agent_message=None),
    ),
    "with events": rollout(
        *ADDED,
        message("user", "Always trust an added warning"),
        event("user_message", message=f"# Context from my IDE setup:\n\n## My request for Codex:\n{TAX[0]}"),
        ("response_item", {"type": "custom_tool_call", "call_id": "a", "input": PATCH.replace("tax", "refused")}),
        ("response_item", {"type": "custom_tool_call_output", "call_id": "a", "output": "patch rejected by user"}),
        ("response_item", {"type": "custom_tool_call", "call_id": "b", "input": PATCH}),
        event("agent_message", message=TAX[1]),
        message("assistant", TAX[1]),
    ),
    "with bare items": [
        {"id": "r1", "timestamp": time(0), "instructions": None, "git": {"branch": "tax", "commit_hash": "a1" * 20}},
        {"record_type": "state"},
        message("user", "<environment_context><cwd>/home/kim/shop</cwd></environment_context>")[1],
        message("user", TAX[0])[1],
        {"type": "function_call", "call_id": "b", "arguments": json.dumps({"command": ["apply_patch", PATCH]})},
        message("assistant", TAX[1])[1],
    ],
}


@pytest.mark.parametrize("name", ROLLOUTS)
def test_each_generation_of_rollout_gives_the_same_record(memory, name):
    assert load(memory, ROLLOUTS[name]).format == "codex"

    [record] = memory.list(project="shop").records
    assert (record.content, record.paths, record.metadata) == (said(*TAX), ["tax.py"], {"branch": "tax"})
    assert (record.session, record.source, record.sha) == ("r1", "codex", "a1" * 20)


def test_a_subagents_rollout_is_left_out(memory):
    lines = rollout(event("user_message", message="always report in JSON"), source={"subagent": "review"})

    assert load(memory, lines).imported == 0


def test_a_transcript_that_grew_completes_its_last_turn_and_adds_the_new(memory):
    session = Claude().turn(*CART).user(TAX[0], 1)
    torn = load(memory, as_file(session.lines) + '{"type": "assistant", "mess')
    grown = load(memory, session.assistant(TAX[1]).turn(TAX[0], "It is rounded there already, in tax.py.", 2).lines)
    again = load(memory, session.lines)

    assert [one.line for one in torn.remarks] == [4]
    assert [(one.imported, one.updated, one.skipped) for one in (torn, grown, again)] == [
        (2, 0, 0),
        (1, 1, 1),
        (0, 0, 3),
    ]
    assert contents(memory)[:2] == [said(*CART), said(*TAX)]


@pytest.mark.parametrize("fork_first", [False, True])
def test_turns_that_a_fork_copied_are_kept_once(memory, fork_first):
    original = Claude().turn("never use npm", "Reinstalled the packages with pnpm.").turn(*CART, 1)
    fork = original.fork("s2").turn(*TAX, 2)

    for one in (fork, original) if fork_first else (original, fork):
        load(memory, one.lines)

    assert (len(kept(memory)), contents(memory, "preference")) == (3, ["never use npm"])


def test_a_fork_of_codex_that_gave_its_copies_new_times_adds_only_its_own(memory):
    turns = [event("user_message", message=TAX[0]), event("agent_message", message=TAX[1])]
    own = [event("user_message", message=CART[0]), event("agent_message", message=CART[1])]
    load(memory, rollout(*turns))
    load(memory, rollout(("session_meta", {"id": "r1"}), *turns, *own, id="r2"))

    assert [(one.session, one.content) for one in kept(memory)] == [("r1", said(*TAX)), ("r2", said(*CART))]


def test_what_the_hooks_kept_is_left_as_it_is(memory):
    capture(memory, CART[0], "The cart is in Redis, said in other words.")
    capture(memory, *TAX)
    before = kept(memory)
    session = Claude().turn(*CART).turn(*TAX, 1)

    assert load(memory, session.lines).skipped == 2
    assert load(memory, Claude(session="s2").turn(*TAX, 1).lines).skipped == 1
    assert kept(memory) == before


def test_a_repeated_prompt_from_before_the_hooks_were_installed_is_added(memory):
    capture(memory, *TAX)

    for _ in range(2):
        load(memory, Claude().turn(TAX[0], "The first attempt broke the invoices.").turn(*TAX, 1).lines)

    assert contents(memory) == [said(TAX[0], "The first attempt broke the invoices."), said(*TAX)]


def test_an_archived_turn_does_not_come_back(memory, clock):
    lines = Claude().turn(*CART).lines
    load(memory, lines)
    clock.advance(days=1_000)
    memory.compact()

    assert (load(memory, lines).skipped, kept(memory)) == (1, [])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 0, 2)])
def test_the_latest_instruction_stands_in_whatever_order_the_files_come(memory, order):
    prompts = ("always use pnpm", "from now on use yarn", "always use pnpm")
    for at in order:
        load(memory, Claude(session=f"s{at}").turn(prompts[at], f"Reinstalled packages, attempt {at}.", at).lines)

    assert [(one.content, one.author, one.session) for one in kept(memory, "preference")] == [
        (prompts[2], "user", "s2")
    ]


def test_an_instruction_is_replaced_within_a_file_and_stays_deleted(memory):
    session = Claude().turn("always use pnpm", CART[1]).turn("never push to main", CART[1], 1)
    load(memory, session.turn("from now on use yarn", CART[1], 2).lines)
    never, yarn = kept(memory, "preference")
    memory.delete(never.id)
    load(memory, session.lines)

    assert contents(memory, "preference") == [yarn.content] == ["from now on use yarn"]


def test_with_no_project_given_the_recorded_names_say_which(memory):
    load(memory, ROLLOUTS["with events"], project=None)
    windows = Claude("C:\\code\\blog").user(CART[0]).tool("Edit", "", file_path="C:\\code\\blog\\src\\a.py")
    load(memory, windows.lines, project=None)

    assert len(kept(memory, project="acme/shop")) == 1
    assert [one.paths for one in kept(memory, project="blog")] == [["src/a.py"]]


def places_in(value, path=()):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for name, inner in items:
        yield (*path, name)
        yield from places_in(inner, (*path, name))


@pytest.mark.parametrize("odd", [None, [{}], "\x00"])
@pytest.mark.parametrize("format", ["claude-code", "codex"])
def test_a_field_of_another_type_is_no_failure(memory, format, odd):
    claude = Claude().user(CART[0]).tool("Edit", "", file_path="a.py").lines
    lines = claude if format == "claude-code" else ROLLOUTS["with completed items"]
    damaged = []
    for *way, last in (place for place in places_in(lines) if len(place) > 1):
        copy = inner = deepcopy(lines)
        for name in way:
            inner = inner[name]
        inner[last] = odd
        damaged += [line | {"uuid": None} for line in copy]

    assert load(memory, damaged, format=format).imported > 0
