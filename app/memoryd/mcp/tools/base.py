"""What a tool is, how leniently its arguments are read, and how briefly they are advertised."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, Field

from memoryd.errors import InvalidInputError
from memoryd.mcp.caller import Caller
from memoryd.mcp.replies import Json
from memoryd.schemas.base import Request
from memoryd.schemas.records import Relation
from memoryd.schemas.values import Count, blank_as_absent
from memoryd.system.json_text import parse_if_json

MAX_BUDGET = 8_000

_SCHEMA_WORDS = ("type", "enum", "required")

Effect = Literal["reads", "writes", "destroys"]


def _decoded(value: Any) -> Any:
    """Some hosts send every list and object as JSON text."""
    return parse_if_json(blank_as_absent(value))


def _texts(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if (items := _decoded(value)) is None:
        return None
    # Text that only looks like JSON, such as the tag "[1]", is one item.
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else [value]


def _tags(value: Any) -> Any:
    """In a list, a comma stays part of its tag."""
    items = _texts(value)
    return (
        [tag.strip() for tag in value.split(",") if tag.strip()]
        if items == [value] and isinstance(value, str)
        else items
    )


Tags = Annotated[list[str] | None, BeforeValidator(_tags)]
Texts = Annotated[list[str] | None, BeforeValidator(_texts)]
FromText = BeforeValidator(_decoded)
Object = Annotated[dict[str, Any] | None, FromText]
Relations = Annotated[list[Relation] | None, FromText]
Budget = Annotated[Count, Field(le=MAX_BUDGET)] | None


class Arguments(Request):
    """Only their shape is checked here. `Memory` checks the values, as it does for every interface."""

    def given(self, *, without: tuple[str, ...] = ()) -> dict[str, Any]:
        """As keywords for `Memory`. Null counts as not given, since some models send it for all they do not use."""
        return {name: value for name, value in self.model_dump().items() if value is not None and name not in without}

    def only(self, *names: str, besides: tuple[str, ...], when: str) -> dict[str, Any]:
        """The keywords for one of a tool's verbs. Any other is refused, `besides` those that the tool itself uses."""
        for name, value in self.given(without=names + besides).items():
            if value not in ("", [], {}):
                raise InvalidInputError.at(name, f"does not apply {when}")
        return {name: value for name, value in self.given().items() if name in names}

    @classmethod
    def input_schema(cls) -> dict[str, Any]:
        """Every host accepts this subset: no references and no unions. Each character costs every conversation."""
        full = cls.model_json_schema()
        schema = _plain(full, full.get("$defs", {}))
        for name, field in cls.model_fields.items():
            if field.description:
                schema["properties"][name]["description"] = field.description
        return schema | {"additionalProperties": False}


def _plain(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "$ref" in schema:
        return _plain(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return _plain(schema["anyOf"][0], definitions)
    plain = {word: schema[word] for word in _SCHEMA_WORDS if word in schema}
    if "items" in schema:
        plain["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        plain["properties"] = {name: _plain(one, definitions) for name, one in schema["properties"].items()}
    return plain


class Tool(Arguments):
    """One call of a tool. The fields are its arguments, and the docstrings are what the model reads."""

    name: ClassVar[str]
    effect: ClassVar[Effect]

    user: str | None = None

    @abstractmethod
    def run(self, caller: Caller) -> Json:
        """Blocks until `Memory` has answered."""
