"""Claude writes a file with its memory tool in one conversation, and reads it in the next.

    pip install ".[anthropic]"
    python examples/anthropic_memory_tool.py

The SDK talks to a stand-in for the API, so this needs no network and no key. For the real one, use `Anthropic()`.
"""

import json
from tempfile import TemporaryDirectory

import httpx2
from anthropic import Anthropic

from memoryd import Memory
from memoryd.adapters.anthropic import MemorydTool

FILE = "/memories/preferences.md"


def fake_api(request: httpx2.Request) -> httpx2.Response:
    """Saves a statement, reads the file for a question, and then repeats what the tool said."""
    said = json.loads(request.content)["messages"][-1]["content"]
    if isinstance(said, str):
        command = {"command": "view"} if said.endswith("?") else {"command": "create", "file_text": said}
        block = {"type": "tool_use", "id": "call-1", "name": "memory", "input": {**command, "path": FILE}}
    else:
        block = {"type": "text", "text": said[0]["content"]}
    stop = "tool_use" if block["type"] == "tool_use" else "end_turn"
    reply = {"id": "reply", "type": "message", "role": "assistant", "content": [block], "stop_reason": stop}
    return httpx2.Response(200, json={**reply, "model": "fake", "usage": {"input_tokens": 0, "output_tokens": 0}})


def chat(state_dir: str, text: str) -> None:
    claude = Anthropic(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(fake_api)))
    with Memory(state_dir=state_dir) as memory:
        runner = claude.beta.messages.tool_runner(
            model="fake",
            max_tokens=1_000,
            tools=[MemorydTool(memory, user="ada", project="assistant")],
            messages=[{"role": "user", "content": text}],
        )
        print(f"> {text}\n{runner.until_done().content[0].text}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        chat(folder, "I take my coffee black.")
        chat(folder, "How do I take my coffee?")
