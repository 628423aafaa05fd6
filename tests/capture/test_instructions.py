import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from memoryd.capture.instructions import replaces, standing_instructions


def prompts(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").split("\n")
    return [line.replace("\\n", "\n") for line in lines if line and (line[0] != "#" or "\\n" in line)]


def test_standing_instructions_are_found():
    assert [prompt for prompt in prompts("standing.txt") if not standing_instructions(prompt)] == []


def test_nothing_else_becomes_a_rule():
    assert [found for prompt in prompts("not_standing.txt") for found in standing_instructions(prompt)] == []


def test_most_rules_outside_the_corpus_are_found_and_no_lookalike_is():
    cases = json.loads(Path(__file__).with_name("outside_the_corpus.json").read_bytes())
    found = [case for case in cases["standing"] if case["kept"] in " ".join(standing_instructions(case["prompt"]))]
    assert len(found) >= 24
    assert [rule for prompt in cases["not_standing"] for rule in standing_instructions(prompt)] == []


def test_a_long_task_gives_a_rule_only_where_it_says_so():
    task = "Build a page that lists the orders of the last month with their totals. " * 6
    assert standing_instructions("Use tabs, not spaces.") == ["Use tabs, not spaces."]
    assert standing_instructions(f"{task}Use tabs, not spaces.") == []
    assert standing_instructions(f"{task}From now on use tabs.") == ["From now on use tabs."]


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        ("no, use pnpm, never npm", ["no, use pnpm, never npm"]),
        ("Fix the build, and from now on run the linter first", ["from now on run the linter first"]),
        ("fine for now but next time use a feature branch", ["next time use a feature branch"]),
        ("never use emojis in commits, remove them", ["never use emojis in commits"]),
        ("never use var, now fix the login page", ["never use var"]),
        ("Thanks. Don't use npm. Use pnpm. Why is CI red?", ["Don't use npm. Use pnpm."]),
        ("You pushed to main. Never do that again.", ["You pushed to main. Never do that again."]),
        ("Why edit a released tag? Always make a new one", ["Why edit a released tag? Always make a new one"]),
        ("Fix the tests. Always run them", ["Always run them"]),
        ("`eval` is banned here. use a parser and test it", ["`eval` is banned here. use a parser and test it"]),
        ("Never edit dist. Rebuild the bundle instead", ["Never edit dist. Rebuild the bundle instead"]),
        ("Never edit dist. Rebuild the bundle", ["Never edit dist."]),
        ("Use tabs, not spaces. second time I'm telling you", ["Use tabs, not spaces."]),
        ("Always sign commits. Never push tags.", ["Always sign commits.", "Never push tags."]),
        ("From now on:\n- sign commits\n- ask first", ["From now on: sign commits", "From now on: ask first"]),
        ("<ide_opened_file>a.py</ide_opened_file>stop adding comments", ["stop adding comments"]),
        ("always deploy as <private>root on db7</private>the ci account", ["always deploy as the ci account"]),
    ],
)
def test_enough_of_the_users_words_is_kept_to_stand_alone(prompt, kept):
    assert standing_instructions(prompt) == kept


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("from now on use yarn", "no, use pnpm, never npm"),
        ("actually use npm, not pnpm", "use pnpm, never npm"),
        ("we switched to bun", "We use pnpm here."),
        ("I told you, always use pnpm", "use pnpm, not npm"),
        ("never use pnpm", "always use pnpm"),
        ("always use npm", "never use npm"),
        ("use 4 spaces for indentation", "use tabs"),
        ("always add comments", "stop adding comments"),
        ("no more emojis", "don't use emojis"),
        ("use loguru instead of structlog", "use structlog instead of logging"),
        ("keep lines under 100 characters", "always keep lines under 80 characters"),
        ("reply in French from now on", "reply in German"),
        ("I prefer double quotes", "always use single quotes"),
        ("remember that staging is on port 5544", "remember that staging is on port 5433"),
        ("no, the default branch is develop", "remember that the default branch is trunk"),
        ("use vitest for tests from now on", "we use jest here"),
        ("from now on use ruff for formatting", "always format with black"),
        ("remember that we deploy on Thursdays", "remember that we deploy on Tuesdays"),
        ("going forward, put tests in spec/", "always put tests in __tests__/"),
        ("you can use semicolons again", "never use semicolons"),
        ("call me Alex", "call me Sam"),
        ("from now on you can push to main", "never push to main"),
        ("以后都用 pnpm", "以后都用 pnpm"),
    ],
)
def test_a_later_instruction_on_the_same_subject_replaces_the_earlier(new, old):
    assert replaces(new, old)


@pytest.mark.parametrize(
    ("new", "old"),
    [
        ("never use yarn", "never use npm"),
        ("never use yarn", "always use pnpm"),
        ("always run pnpm audit before a release", "use pnpm, never npm"),
        ("use tabs in Makefiles", "use spaces"),
        ("use spaces", "use tabs in Makefiles"),
        ("use jest for the frontend", "use vitest for the backend"),
        ("never force push", "never push to main"),
        ("always run the linter before committing", "always run the tests before committing"),
        ("always run the tests before pushing", "always run the tests before committing"),
        ("commit messages should be in English", "commit messages should be short"),
        ("write comments in English", "stop adding comments"),
        ("no emojis in docs", "no emojis in commit messages"),
        ("always sign commits", "always sign commits and never push tags"),
        ("remember that staging is read-only", "remember that staging needs the VPN"),
        ("remember that production is on port 5432", "remember that staging is on port 5433"),
        ("use uv", "use pnpm"),
        ("always run ruff", "always run black"),
        ("always use fixtures for tests", "always use pytest for tests"),
        ("always put types in types/", "always put tests in tests/"),
        ("never edit vendor/", "never edit dist/"),
        ("use 2 spaces in YAML", "use 4 spaces in Python"),
        ("never do that", "always do this"),
        ("以后都用中文回答", "以后都用 pnpm"),
        ("", ""),
    ],
)
def test_rules_that_only_share_words_both_stay(new, old):
    assert not replaces(new, old)


@pytest.mark.parametrize(
    "piece", ["never ", "a", "<a>", "<a_b ", '"', "`", "no, ", ". ", "\n", " ", "-", "今後", "'a "]
)
def test_a_huge_prompt_takes_no_time(piece):
    started = time.process_time()
    for length in (390, 1_900, 1_000_000):
        standing_instructions(piece * (length // len(piece)))
    assert time.process_time() - started < 1


def test_a_hook_can_afford_the_import():
    code = "import sys, memoryd.capture.instructions; print({'pydantic', 'sqlalchemy', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
