"""The routes as the OpenAPI document lists them, so that a new route is tested without being named."""

import json
from dataclasses import dataclass
from pathlib import Path

SPEC_FILE = Path(__file__).parents[2] / "openapi" / "openapi.json"
SPEC = json.loads(SPEC_FILE.read_text(encoding="utf-8"))


@dataclass
class Operation:
    method: str
    path: str
    description: dict

    def __str__(self):
        return f"{self.method} {self.path}"

    def parameters(self, place):
        return [one for one in self.description.get("parameters", ()) if one["in"] == place]

    @property
    def url(self):
        return self.path.format(**{one["name"]: _example(one) for one in self.parameters("path")})

    @property
    def bodies(self):
        return self.description.get("requestBody", {}).get("content", {})

    @property
    def takes_json(self):
        return "application/json" in self.bodies

    @property
    def json_example(self):
        return _example(self.bodies["application/json"])

    @property
    def json_fields(self):
        schema = self.bodies["application/json"]["schema"]
        name = next(one["$ref"] for one in schema.get("anyOf", [schema]) if "$ref" in one).rpartition("/")[2]
        return SPEC["components"]["schemas"][name].get("properties", {})

    def send(self, http, *, params=None, headers=None, content=None):
        """Send what /docs prefills, with these changes. A parameter that is None is left out."""
        prefilled = {
            one["name"]: _example(one) for one in self.parameters("query") if one.keys() & {"example", "examples"}
        }
        media_type = next(iter(self.bodies), "application/json")
        if content is None and self.bodies:
            content = json.dumps(self.json_example) if self.takes_json else _example(self.bodies[media_type])
        headers = {"Content-Type": media_type, **(headers or {})}
        query = {name: value for name, value in (prefilled | (params or {})).items() if value is not None}
        return http.request(self.method, self.url, params=query, headers=headers, content=content)


def _example(holder):
    return holder["example"] if "example" in holder else holder["examples"]["example"]["value"]


ALL_OPERATIONS = [
    Operation(method.upper(), path, description)
    for path, methods in SPEC["paths"].items()
    for method, description in methods.items()
]
OPERATIONS = [operation for operation in ALL_OPERATIONS if not operation.path.startswith("/v1/keys")]
"""Without the routes for keys, whose examples are not meant to succeed."""
JSON_OPERATIONS = [operation for operation in OPERATIONS if operation.takes_json]


def seed(http):
    """Store the records whose ids the examples use, as the script of /docs does."""
    next(one for one in OPERATIONS if one.path == "/v1/import").send(http).raise_for_status()
