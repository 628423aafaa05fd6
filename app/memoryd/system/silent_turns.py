"""What to show of a turn that has no text, and whose metadata holds a tool's call, its output or a model's reasoning.

The shapes are those of OpenAI's, Anthropic's and LangChain's messages, at any depth. Any other is shown as JSON.
"""

import json
from collections.abc import Iterator
from typing import Any

from memoryd.system.json_text import parse_if_json

REASONING = "(reasoning)"
"""It is long and often encrypted, and what it concluded is in the next turn."""

_LONGEST_STEP = 300
_DEEPEST = 8
_OF_REASONING = ("reasoning", "thinking", "redacted_thinking")
_ATTACHMENTS = ("image", "audio", "file", "document")


def or_metadata(text: str, metadata: dict[str, Any]) -> str:
    """A record's text, or else what its turn did, such as `calls track({"order": 12})`."""
    if text := text.strip():
        return text
    if not (steps := [*_steps(metadata, _DEEPEST)]):
        return _brief(metadata)
    return "; ".join(step for step in steps if step != REASONING) or REASONING


def _steps(value: Any, depth: int) -> Iterator[str]:
    value = parse_if_json(value)
    if isinstance(value, dict) and (step := _step(value)):
        yield step
    elif depth and isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _steps(part, depth - 1)


def _step(item: dict[str, Any]) -> str | None:
    kind = str(item.get("type"))
    if kind in _OF_REASONING:
        return REASONING
    if kind.endswith(("_call_output", "tool_result")):
        output = item.get("output", item.get("content", ""))
        return f"returns {_brief([*map(_plain, output)] if isinstance(output, list) else _plain(output))}"
    if "name" in item and (given := next((name for name in ("arguments", "input", "args") if name in item), None)):
        return f"calls {_brief(item['name'])}({_brief(item[given])})"
    if kind.endswith("_call"):  # a tool that the model's host runs
        return f"calls {_brief(kind.removesuffix('_call'))}({_brief(item.get('action') or item.get('queries') or '')})"
    return _attachment(item)


def _attachment(item: dict[str, Any]) -> str | None:
    kind = str(item.get("type")).removeprefix("input_").removesuffix("_url")
    return f"({kind})" if kind in _ATTACHMENTS else None


def _plain(part: Any) -> Any:
    return (_attachment(part) or part.get("text", part)) if isinstance(part, dict) else part


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON inside a string may hold what no record can, such as half an emoji.
    start = "".join(one if one.isprintable() else " " for one in text[:_LONGEST_STEP])
    return " ".join(start.split()) + "…" * (len(text) > _LONGEST_STEP)
