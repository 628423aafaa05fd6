"""An OpenAI Agents SDK agent whose conversation outlives the program, and can be searched.

    pip install ".[openai-agents]"
    python examples/openai_agents_session.py

The model follows a script, so this needs no network and no key.
"""

import asyncio
from tempfile import TemporaryDirectory

from agents import Agent, Runner, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call

from memoryd import Memory
from memoryd.adapters.openai_agents import MemorydSession


@function_tool
def track(order: int) -> str:
    """Say where an order is."""
    return f"Order {order} is in Porto."


async def chat(state_dir: str, text: str, model: ScriptedModel) -> None:
    with Memory(state_dir=state_dir) as memory:
        session = MemorydSession("ticket-7", memory, user="ada", project="support")
        result = await Runner.run(Agent(name="Support", model=model, tools=[track]), text, session=session)
        print(f"> {text}\n{result.final_output} (items that the model was sent: {len(model.calls[-1].input)})")


async def main(state_dir: str) -> None:
    steps = [[function_call("track", {"order": 12}, call_id="call-1")], [assistant_message("Your parcel is in Porto.")]]
    await chat(state_dir, "Where is order 12?", ScriptedModel(steps))
    await chat(state_dir, "When will it come?", ScriptedModel([[assistant_message("Tomorrow.", item_id="reply-2")]]))
    with Memory(state_dir=state_dir) as memory:
        best = memory.lookup("parcel", user="ada", project="support").results[0]
        print(f"Found in {best.session}: {best.content}")


if __name__ == "__main__":
    set_tracing_disabled(True)
    with TemporaryDirectory() as folder:
        asyncio.run(main(folder))
