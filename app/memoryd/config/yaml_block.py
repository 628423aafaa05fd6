"""The `memory:` block of a YAML file, as text values that remember their lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from memoryd.errors import ConfigError

BLOCK = "memory"

Location = tuple[str | int, ...]

_NULL = "tag:yaml.org,2002:null"
_MERGE = "tag:yaml.org,2002:merge"
_DEEPEST = 8
_PRIVACY = ("capture", "capture_except")
_VARIABLE = re.compile(r"\$\{[A-Za-z_][^}]*\}")


class Block(NamedTuple):
    path: Path
    values: dict[str, Any]
    lines: dict[Location, int]

    def place(self, location: Location) -> str:
        """`file:line` of a key, or of the nearest key above it."""
        while location and location not in self.lines:
            location = location[:-1]
        return f"{self.path}:{self.lines.get(location, 1)}"


def read_block(path: Path) -> Block | None:
    """The block, or None if the file has none. Other blocks are parsed but never built: their tags are harmless."""
    try:
        return _read_block(path)
    except RecursionError:
        raise ConfigError(f"{path}: nested too deeply") from None


def _read_block(path: Path) -> Block | None:
    ours = [(key, node) for key, node in _top_level(path) if str(key.value).lower() == BLOCK]
    if not ours:
        return None
    key, node = ours[-1]
    where = f"{path}:{key.start_mark.line + 1}"
    if len(ours) > 1:
        raise ConfigError(f"{where}: a second `{BLOCK}:` block; merge the two")
    if key.value != BLOCK:
        raise ConfigError(f"{where}: write `{key.value}:` in lower case")
    if node.tag == _NULL:
        return None
    if not isinstance(node, yaml.MappingNode):
        raise ConfigError(f"{where}: `{BLOCK}:` must hold indented `key: value` lines")
    block = Block(path, {}, {})
    block.values.update(_mapping(node, (), block))
    return block


def _top_level(path: Path) -> Iterator[tuple[yaml.Node, yaml.Node]]:
    for root in _documents(path):
        if root.tag == _NULL:
            continue
        if not isinstance(root, yaml.MappingNode):
            raise ConfigError(f"{path}:{root.start_mark.line + 1}: expected a `{BLOCK}:` block of settings")
        for key, node in root.value:
            # Pasted from a web page. To YAML it is part of a name, so the setting would pass for another tool's block.
            if str(key.value).startswith("\u00a0"):
                raise ConfigError(f"{path}:{key.start_mark.line + 1}: indented with a no-break space; use plain spaces")
            # Other stray keys may be another tool's. Ignoring these would keep prompts against the user's will.
            if key.value in _PRIVACY and not isinstance(node, yaml.MappingNode):
                raise ConfigError(f"{path}:{key.start_mark.line + 1}: indent `{key.value}:` under a line `{BLOCK}:`")
            yield key, node


def _documents(path: Path) -> list[yaml.Node]:
    try:
        return list(yaml.compose_all(path.read_bytes(), Loader=yaml.SafeLoader))
    except OSError as error:
        raise ConfigError(f"Cannot read the config file {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        raise ConfigError(f"{path}:{line}: not valid YAML: {error.problem}{advice}") from None
    except yaml.YAMLError:
        raise ConfigError(f"{path}: holds bytes that are not text; save it as UTF-8") from None


def _value(node: yaml.Node, location: Location, block: Block) -> Any:
    if len(location) > _DEEPEST:
        raise ConfigError(f"{block.place(location)}: nested too deeply")
    if isinstance(node, yaml.MappingNode):
        return _mapping(node, location, block)
    if isinstance(node, yaml.SequenceNode):
        block.lines.update({(*location, index): item.start_mark.line + 1 for index, item in enumerate(node.value)})
        return [_value(item, (*location, index), block) for index, item in enumerate(node.value)]
    if node.tag.startswith("!"):
        raise ConfigError(f"{block.place(location)}: the tag {node.tag} is not supported; write the value")
    if _VARIABLE.search(node.value):
        raise ConfigError(
            f"{block.place(location)}: variables are not expanded here; write the value, or set a MEMORY_* variable"
        )
    # Scalars stay text, and each setting reads its own: to YAML, `project: no` is false and `010` is 8.
    return None if node.tag == _NULL else node.value


def _mapping(node: yaml.MappingNode, location: Location, block: Block) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    values: dict[str, Any] = {}
    for key, value in node.value:
        name = str(key.value)
        block.lines[(*location, name)] = key.start_mark.line + 1
        sources = value.value if isinstance(value, yaml.SequenceNode) else [value]
        if key.tag == _MERGE and all(isinstance(source, yaml.MappingNode) for source in sources):
            for source in reversed(sources):  # the first one listed wins
                merged |= _mapping(source, location, block)
        elif name in values:
            from memoryd.schemas.base import shown  # late, because hooks read this file without pydantic

            raise ConfigError(f"{block.place((*location, name))}: {shown(name)} is set twice; keep one")
        else:
            values[name] = _value(value, (*location, name), block)
    return merged | values
