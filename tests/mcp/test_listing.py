"""What a model is told about the tools."""

import json
import re
from pathlib import Path

from jsonschema import Draft202012Validator

from memoryd.mcp.tools import TOOLS


def test_the_list_is_small(host):
    listed = host.tools()
    assert len(listed["tools"]) <= 10
    assert len(json.dumps(listed, separators=(",", ":"))) <= 9_000


def test_schemas_are_plain_objects_whose_every_argument_has_one_type(host):
    for tool in host.tools()["tools"]:
        schema = tool["inputSchema"]
        Draft202012Validator.check_schema(schema)
        assert (schema["type"], schema["additionalProperties"]) == ("object", False)
        assert not re.search(r'"(oneOf|anyOf|allOf|\$ref)"', json.dumps(schema))
        assert all(isinstance(argument["type"], str) for argument in schema["properties"].values())


def test_hints_say_which_tools_only_read_and_which_destroy(host):
    hints = {tool["name"]: tool["annotations"] for tool in host.tools()["tools"]}
    reading = {name for name, hint in hints.items() if hint["readOnlyHint"]}
    assert reading == {"memory_lookup", "memory_context", "memory_get", "task_board"}
    assert {name for name in hints.keys() - reading if hints[name]["destructiveHint"]} == {"memory_forget"}


def test_the_manual_has_every_tool_with_exactly_its_arguments():
    manual = (Path(__file__).parents[2] / "docs/mcp.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` \|[^|]*\|([^|]*)\|$", manual, re.MULTILINE)
    documented = {name: set(re.findall(r"`(\w+)`", arguments)) for name, arguments in rows}
    assert documented == {name: tool.model_fields.keys() - {"user"} for name, tool in TOOLS.items()}
