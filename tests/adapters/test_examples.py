import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.adapters

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("example", "ending"),
    [
        (
            "langgraph_store.py",
            "> Is peanut sauce safe for me?\nI know this: I am allergic to peanuts.\n"
            "Deleted ada, with her 2 notes.\nada> Where do I live?\nI know this: nothing yet\n",
        ),
        ("openai_agents_session.py", "the model was sent: 5)\nFound in ticket-7: Your parcel is in Porto.\n"),
        ("anthropic_memory_tool.py", "with line numbers:\n     1\tI take my coffee black.\n"),
    ],
)
def test_an_example_remembers_from_one_conversation_to_the_next(example, ending, capsys):
    runpy.run_path(str(EXAMPLES / example), run_name="__main__")
    assert capsys.readouterr().out.endswith(ending)
