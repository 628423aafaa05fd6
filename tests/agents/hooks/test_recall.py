import os
import re
import sys

import pytest

from memoryd.agents.hooks.seen import KEPT_SECONDS
from memoryd.system.clock import system_clock

TAX = "Checkout waits on the tax service, whose timeout is 30 seconds."


@pytest.fixture
def memory(open_memory):
    """On the real clock, as the hook is."""
    return open_memory(clock=system_clock, project="shop")


@pytest.mark.parametrize("filler", ["about the warehouse and its many shelves. ", "😀", "=" * 20])
def test_a_start_with_500_records_fits_is_cut_between_records_and_puts_rules_first(memory, hook, filler):
    memory.add("Never push to main.", kind="rule")
    memory.add_batch([{"content": f"Note {number} {filler * 5} end."} for number in range(500)])

    text = hook("SessionStart")

    entries = re.findall(r"^- \[.*?\] (.*)", text, re.MULTILINE)
    assert len(text.encode("utf-16-le")) // 2 < 10_000
    assert entries[0] == "rule: Never push to main."
    assert len(entries) > 10
    assert all(entry.endswith(" end.") for entry in entries[1:])
    assert text.endswith(f"{501 - len(entries)} more left out.\n</memory>")


def test_an_empty_store_injects_nothing(hook):
    assert hook("SessionStart") == hook("UserPromptSubmit", "why is checkout slow?") == ""


def test_a_prompt_brings_its_matches_once_in_each_session_and_nothing_else(memory, hook):
    memory.add(TAX)
    memory.add("Never push to main.", kind="rule")
    memory.add("Checkout is slow for rivals too.", project="other")

    text = hook("UserPromptSubmit", "Why is checkout slow?")

    assert re.findall(r"^- \[.*?\] (.*)", text, re.MULTILINE) == [f"note: {TAX}"]
    assert hook("UserPromptSubmit", "What is the tax timeout?") == ""
    assert TAX in hook("UserPromptSubmit", "What is the tax timeout?", session="tuesday")


@pytest.mark.parametrize(("source", "again"), [("resume", False), ("compact", True), ("clear", True)])
def test_what_was_injected_comes_again_only_once_the_agent_has_lost_it(memory, hook, source, again):
    memory.add(TAX)
    assert TAX in hook("SessionStart")
    assert hook("UserPromptSubmit", "checkout") == ""
    memory.add_batch([{"content": f"Shelf {number} holds {number * 7} boxes."} for number in range(100)])

    assert TAX not in hook("SessionStart", source)
    assert (TAX in hook("UserPromptSubmit", "checkout")) == again


@pytest.mark.parametrize(
    "prompt", ["yes, go ahead please", "is it on the", "Rename the billing service class and move it into utils", ""]
)
def test_small_talk_and_one_chance_word_bring_nothing(memory, hook, prompt):
    memory.add(f"{TAX} Yes, it is. Go ahead and retry.")
    assert hook("UserPromptSubmit", prompt) == ""


@pytest.mark.parametrize(
    ("content", "prompt"),
    [
        ("Retries are capped in parseHttpHeader.", "please tidy the parse_http_header function and document it"),
        ("src/app/main.py must stay importable.", "split src/app/main.py into smaller modules by subject"),
        ("我们修改了用户身份验证", "用户身份验证在哪里"),
        (TAX, "Traceback:\n" + "frame \ud83d\x00\n" * 5_000 + "why did the tax service hit its timeouts?"),
    ],
    ids=["identifier", "path", "chinese", "pasted log"],
)
def test_a_prompt_matches_as_people_write(memory, hook, content, prompt):
    memory.add(content)
    assert content in hook("UserPromptSubmit", prompt)


def test_repeating_a_prompt_does_not_bring_ever_weaker_matches(memory, hook):
    memory.add_batch([{"content": f"Checkout note {number}"} for number in range(20)])
    assert hook("UserPromptSubmit", "checkout").count("Checkout note") == 3
    assert hook("UserPromptSubmit", "checkout") == ""


def test_the_file_of_what_was_told_holds_only_ids_is_private_and_is_pruned(memory, hook, state_dir):
    added = memory.add(TAX)
    hook("SessionStart", session="../../escape")
    (old,) = (state_dir / "hooks").iterdir()
    assert old.read_text() == f"{added.id}\n"
    assert sys.platform == "win32" or old.stat().st_mode & 0o777 == 0o600

    os.utime(old, (0, old.stat().st_mtime - KEPT_SECONDS - 1))
    hook("SessionStart", session="first")
    hook("SessionStart", session="second")

    assert not old.exists()
    assert len(list(old.parent.iterdir())) == 2
