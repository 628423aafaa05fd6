"""The public surface of whichever memoryd is imported, as plain data with no internal names.

Each entry is one thing that a program can call or rely on. `takes` and `gives` map names to fields. A field has a
`type`, and may be `required` or have a `default` or a `position`. A type maps each alternative to its rules, so
`str | None` of at most 200 characters is `{"string": {"maxLength": 200}, "null": {}}`.
"""

import enum
import inspect
import json
import re
import warnings
from collections import abc
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, Unpack, get_args, get_origin, get_type_hints

import typer.main
from fastapi.testclient import TestClient
from pydantic import BaseModel, JsonValue

import memoryd

# The only internal imports in this folder: nothing public lists the commands, or the routes that OpenAPI hides.
from memoryd.api.app import create_app
from memoryd.cli.app import app as command_line
from tests.release.compare import ANY, LOWER_LIMITS, UPPER_LIMITS

GROUPS = ("sessions", "scratch", "tasks", "events", "keys")

_WITH_BLOCK = ("__enter__", "__exit__", "__aenter__", "__aexit__")
_JSON_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}
_PRIVATE_LOGGERS = {"memoryd.import.progress"}  # it only feeds the command's progress bar


def surface_of(memory):
    app = create_app(memory)
    return _routes(app) | _tools(app) | _commands() | _settings(memory) | _python(memory) | _loggers()


def _field(type_, *, required=False, position=None, **default):
    """A default that is not JSON, such as a function, is left out."""
    field = {"type": type_} | ({"required": True} if required else {})
    if default and isinstance(default["default"], (*_JSON_NAMES, list, dict)):
        field |= json.loads(json.dumps(default))
    return field if position is None else field | {"position": position}


def _union(types):
    merged = {}
    for name, rules in (alternative for type_ in types for alternative in type_.items()):
        if name in merged and rules != merged[name]:
            both = [rules.get("enum"), merged[name].get("enum")]
            rules = {"enum": sorted({*both[0], *both[1]})} if all(both) else {}
        merged[name] = rules
    return merged


def _from_schema(schema, document):
    if reference := schema.get("$ref"):
        target = document
        for step in reference.split("/")[1:]:
            target = target[step]
        return _from_schema(target, document)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        beside = {name: value for name, value in schema.items() if name not in ("anyOf", "oneOf")}
        return _union(_from_schema(beside | choice, document) for choice in choices)
    if "type" not in schema:
        return ANY
    rules = {name: schema[name] for name in (*LOWER_LIMITS, *UPPER_LIMITS, "pattern", "format") if name in schema}
    if "enum" in schema or "const" in schema:
        rules["enum"] = sorted(schema.get("enum") or [schema["const"]], key=str)
    if isinstance(items := schema.get("items") or schema.get("additionalProperties"), dict):
        rules["items"] = _from_schema(items, document)
    if "properties" in schema:
        rules["fields"] = _properties(schema, document)
    return dict.fromkeys([schema["type"]] if isinstance(schema["type"], str) else schema["type"], rules)


def _properties(schema, document):
    required = schema.get("required", ())
    return {name: _schema_field(one, document, name in required) for name, one in schema.get("properties", {}).items()}


def _schema_field(schema, document, required=False):
    keyword = "x-default" if "x-default" in schema else "default"  # OpenAPI has the first, MCP and settings the second
    default = {"default": schema[keyword]} if keyword in schema else {}
    return _field(_from_schema(schema, document), required=required, **default)


def _from_hint(hint, *, reply=False):
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint in (Any, JsonValue, object):
        return ANY
    if origin is Annotated:
        return _from_hint(arguments[0], reply=reply)
    if origin in (Union, UnionType):
        return _union(_from_hint(one, reply=reply) for one in arguments)
    if origin is Literal or isinstance(hint, enum.EnumType):
        values = arguments or [member.value for member in hint]
        return _union({_JSON_NAMES[type(value)]: {"enum": [value]}} for value in values)
    if origin in (list, abc.Sequence, dict, abc.Mapping):
        rules = {"items": _from_hint(arguments[-1], reply=reply)} if arguments else {}
        return {"array" if origin in (list, abc.Sequence) else "object": rules}
    if isinstance(origin, type) and issubclass(origin, BaseModel):
        # The fields of a request model are recorded with its route.
        return {"model": {"fields": _attributes(origin)} if reply else {}}
    if arguments and origin.__module__.startswith("memoryd"):  # a verb is annotated with a wrapper of its reply
        return _from_hint(arguments[-1], reply=reply)
    return {_JSON_NAMES.get(origin) or origin.__name__: {}}


def _attributes(model):
    return {name: _field(_from_hint(one.annotation, reply=True)) for name, one in model.model_fields.items()}


def _routes(app):
    hidden = [route for route in app.routes if not getattr(route, "include_in_schema", True)]
    entries = {f"route {method} {route.path}": {} for route in hidden for method in route.methods}
    unlisted = set(entries)
    for route in hidden:
        route.include_in_schema = True
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Duplicate Operation ID")  # HEAD and GET share a function
        document = app.openapi()
    for route in hidden:  # every application shares them
        route.include_in_schema = False
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            name = f"route {method.upper()} {path}"
            named = {} if name in unlisted else {"operation id": operation["operationId"]}
            entries[name] = named | _operation(operation, document)
    return entries


def _operation(operation, document):
    takes = {
        f"{one['in']} {one['name']}": _schema_field(one["schema"], document, one.get("required"))
        for one in operation.get("parameters", ())
    }
    body = operation.get("requestBody", {})
    for media_type, content in body.get("content", {}).items():
        takes[f"body {media_type}"] = _schema_field(content.get("schema", {}), document, body.get("required"))
    gives = {
        f"{status} {media_type}": _schema_field(content.get("schema", {}), document)
        for status, reply in operation["responses"].items()
        for media_type, content in reply.get("content", {"empty": {}}).items()
    }
    return {"takes": takes, "gives": gives}


def _tools(app):
    with TestClient(app, base_url="http://localhost") as http:
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
        reply = http.post("/mcp", json=message, headers={"Accept": "application/json, text/event-stream"})
    entries = {}
    for tool in reply.json()["result"]["tools"]:
        takes, gives = tool["inputSchema"], tool.get("outputSchema", {})
        entries[f"tool {tool['name']}"] = {"takes": _properties(takes, takes), "gives": _properties(gives, gives)}
    return entries


def _commands(command=None, name="command memoryd"):
    command, takes = command or typer.main.get_command(command_line), {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        limits = {rule: value for rule, value in (("minimum", one.min), ("maximum", one.max)) if value is not None}
        type_ = {kind: rules | limits for kind, rules in _from_hint(one.type_descriptor.annotation).items()}
        spellings = [f"argument {arguments.index(one)}"] if one in arguments else [*one.opts, *one.secondary_opts]
        takes |= dict.fromkeys(spellings, _field(type_, required=one.required, default=one.default))
    entries = {name: {"takes": takes}}
    for word, subcommand in getattr(command, "commands", {}).items():
        entries |= _commands(subcommand, f"{name} {word}")
    return entries


def _settings(memory):
    schema = memory.settings.model_json_schema()
    return {"settings": {"prefix": memory.settings.model_config["env_prefix"], "takes": _properties(schema, schema)}}


def _python(memory):
    entries = {f"python {name}": {} for name in memoryd.__all__}
    entries["python Record"] = {"gives": _attributes(memoryd.Record)}
    errors = {name: one for name in memoryd.__all__ if name.endswith("Error") and (one := getattr(memoryd, name))}
    for name, error in errors.items():
        entries[f"python {name}"] = {"code": error.code} | _signature(error.__init__.__get__(error))
        entries |= {
            f"python {name} is a {base}": {} for base in errors.keys() - {name} if issubclass(error, errors[base])
        }
    with memoryd.Client() as client:  # neither client connects before its first call
        for name, door in {"Memory": memory, "Client": client, "AsyncClient": memoryd.AsyncClient()}.items():
            entries[f"python {name}"] = _signature(door.__init__)
            entries |= {f"python {name}.{method}": {} for method in _WITH_BLOCK if hasattr(door, method)}
            entries |= _members(door, f"python {name}")
            for group in GROUPS:
                entries |= _members(getattr(door, group), f"python {name}.{group}")
    return entries


def _members(instance, prefix):
    members = {name: getattr(instance, name) for name in dir(instance) if not name.startswith("_")}
    return {f"{prefix}.{name}": _signature(one) if callable(one) else {} for name, one in members.items()}


def _signature(method):
    hints = get_type_hints(inspect.unwrap(method), localns={"Record": memoryd.Record})
    takes = {}
    for position, one in enumerate(inspect.signature(method).parameters.values()):
        hint = hints.get(one.name, Any)
        if get_origin(hint) is Unpack:
            [keywords] = get_args(hint)
            for name, keyword_hint in get_type_hints(keywords).items():
                takes.setdefault(name, _field(_from_hint(keyword_hint), required=name in keywords.__required_keys__))
        elif one.kind in (one.VAR_POSITIONAL, one.VAR_KEYWORD):
            takes["*" if one.kind is one.VAR_POSITIONAL else "**"] = _field(_from_hint(hint))
        else:
            takes[f"argument {position}" if one.kind is one.POSITIONAL_ONLY else one.name] = _field(
                _from_hint(hint),
                required=one.default is one.empty,
                position=None if one.kind is one.KEYWORD_ONLY else position,
                default=one.default,
            )
    return {"takes": takes, "gives": {"result": _field(_from_hint(hints.get("return", Any), reply=True))}}


def _loggers():
    """Read from the source, since some are made only when they have something to say."""
    package, names = Path(memoryd.__file__).parent, set()
    for path in package.rglob("*.py"):
        module = ".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__")
        found = re.findall(r'getLogger\((?:__name__|"(memoryd[\w.]*)")\)', path.read_text(encoding="utf-8"))
        names |= {name or module for name in found}
    return {f"logger {name}": {} for name in names - _PRIVATE_LOGGERS}
