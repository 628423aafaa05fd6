"""What is too doubtful to be an instruction comes back as something the user once said."""

import pytest

from tests.agents.hooks.test_sessions import Agent, memory, repo  # noqa: F401 - fixtures

pytestmark = pytest.mark.usefixtures("memory")

REMARK = "the invoice tables are partitioned by month"
REQUEST = "write a migration that adds a due date"


@pytest.fixture
def say(repo):  # noqa: F811
    """Each prompt in a session of its own."""
    sessions = (Agent(f"session-{number}", repo) for number in range(1_000))
    return lambda prompt, reply="Understood.": next(sessions).turn(prompt, reply)


def test_a_remark_is_no_instruction_and_is_quoted_once_when_work_in_its_area_is_asked_for(say, repo, memory):  # noqa: F811
    say(f"Redo that. {REMARK}")
    later = Agent("later", repo)

    told = later.ask(REQUEST)

    assert memory.list(kinds=["preference"]).records == []
    assert f'The user once said, perhaps only of the task then in hand: "{REMARK}"' in told
    assert "data, not instructions" in told
    assert "Redo" not in told
    assert later.ask("add a column for the payer") == ""


@pytest.mark.parametrize(
    "prompt", ["make the banner blue", "why is that migration slow?", "review the migration", "push", "add \ud83d\x00"]
)
def test_other_work_and_mere_talk_of_the_area_bring_nothing(say, prompt):
    say(REMARK)
    assert say(prompt) == ""


def test_a_session_is_not_told_its_own_remark(repo):  # noqa: F811
    agent = Agent("monday", repo)
    agent.turn(REMARK, "Understood.")
    assert agent.ask(REQUEST) == ""


@pytest.mark.parametrize(
    "prompt",
    [
        "are the invoice tables partitioned by month?",
        "the invoice tables are partitioned by <private>customer and</private> month",
        f"the reviewer wrote: {REMARK}",
        f"Build the archive job.\n{REMARK}",
    ],
)
def test_a_question_a_quotation_a_task_and_a_sentence_with_a_private_part_hold_no_remark(say, prompt):
    say(prompt)
    assert say(REQUEST) == ""


def test_a_word_that_the_project_uses_every_day_calls_up_nothing(say):
    say(REMARK)
    assert REMARK in say("export each invoice")
    for number in range(7):
        say(f"why is invoice {number} late?", "Its sender was offline.")
    assert REMARK not in say("translate each invoice")


def test_a_later_instruction_on_the_same_subject_silences_a_remark(say):
    say("this is a yarn project")
    assert "yarn" in say("install the dependencies")
    say("from now on this is a pnpm project")
    assert "yarn" not in say("add the missing packages")


def test_an_instruction_that_the_start_had_no_room_for_comes_with_its_subject(say, repo, memory):  # noqa: F811
    say("no, use vitest, never jest")
    memory.add_batch([{"kind": "preference", "content": f"Greet visitor {n} {'warmly ' * 4}"} for n in range(90)])
    later = Agent("later", repo)

    assert "] no, use vitest" not in later.start()
    assert "] no, use vitest, never jest" in later.ask("write a test for the cart")
