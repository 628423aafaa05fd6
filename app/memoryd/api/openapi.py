"""The OpenAPI document, with the parts that FastAPI cannot see, and fit for generating a client from."""

import json
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from memoryd.schemas.problems import MEDIA_TYPE, Problem
from memoryd.verbs import examples

_SCHEMAS = "#/components/schemas/"
_PROBLEM = {
    "description": "A problem document",
    "content": {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}},
}


def document(app: FastAPI) -> dict[str, Any]:
    spec = get_openapi(title=app.title, version=app.version, description=app.description, routes=app.routes)
    schemas = spec["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        del schemas[unused]
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}", mode="serialization")
    schemas |= {"Problem": problem, "FieldProblem": problem.pop("$defs")["FieldProblem"]}
    spec["components"]["securitySchemes"] = {"api_key": {"type": "http", "scheme": "bearer"}}
    spec["security"] = [{"api_key": []}, {}]
    for method, operation in (pair for path in spec["paths"].values() for pair in path.items()):
        operation["responses"].pop("422", None)
        operation["responses"] |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
        for parameter in operation.get("parameters", ()):
            _simplify(parameter)
            if method == "get" and parameter["name"] in examples.QUERY:
                parameter["example"] = examples.QUERY[parameter["name"]]
            _describe_default(parameter["schema"], beside=parameter)
    for model in schemas.values():
        for name, field in model.get("properties", {}).items():
            if name in model.get("required", ()):
                field.pop("default", None)
            _describe_default(field, beside=field)
    return spec


def _describe_default(schema: dict[str, Any], *, beside: dict[str, Any]) -> None:
    """Move a default out of `default`, where generators take it for a value that they must or may send.

    To send it is not to leave the field out: it would overwrite a stored value, or name a scope other than the key's.
    """
    if (value := schema.pop("default", None)) is not None:
        schema["x-default"] = value
        beside["description"] = f"{beside.get('description', '')} Default: `{json.dumps(value)}`.".lstrip()


def _simplify(parameter: dict[str, Any]) -> None:
    """A parameter is absent or present, never null; and an object travels as JSON text."""
    schema = parameter["schema"]
    choices = [choice for choice in schema.get("anyOf", ()) if choice != {"type": "null"}]
    if len(choices) == 1:
        del schema["anyOf"]
        schema |= choices[0]
    if "examples" in schema:  # Swagger UI prefills only a parameter's own example
        parameter["example"] = schema.pop("examples")[0]
    if schema.get("type") == "object":
        parameter["schema"] = {"type": "string", "contentMediaType": "application/json"}
