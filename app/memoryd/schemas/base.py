"""The two model bases, and the one place that words a validation failure."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from operator import is_
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.fields import FieldInfo

from memoryd.errors import FieldError, InvalidInputError

_MOST_ERRORS = 20


NotStored = Literal["disabled", "unavailable"]
"""Why a write stored nothing. Only a fail-soft client gives the second."""


class Request(BaseModel):
    """Input. An unknown field is refused, and null stands for the field's default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _null_as_default(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        defaults = {
            name: field.get_default(call_default_factory=True)
            for name, field in cls.model_fields.items()
            if name in data and data[name] is None and not field.is_required()
        }
        # A null scope is one that was not named, which a key then fills in with its own.
        unnamed = defaults.keys() & {"user", "project", "default_user", "default_project"}
        return {name: value for name, value in (data | defaults).items() if name not in unnamed}

    def named(self, field: str) -> Any:
        """The field's value if the caller gave one, or else None."""
        return getattr(self, field) if field in self.model_fields_set else None

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InvalidInputError(field_errors(error.errors(), known=cls.model_fields)) from None


class Reply(BaseModel):
    """Output. Unknown fields are ignored, so that a client can talk to a newer server."""

    # A field with a default is still sent, so a generated client need not test for it.
    model_config = ConfigDict(use_attribute_docstrings=True, json_schema_serialization_defaults_required=True)


def omitted_when_absent() -> Any:
    """An optional field that is left out of the JSON instead of being null."""
    return Field(default=None, exclude_if=partial(is_, None))


def field_errors(
    errors: Iterable[Mapping[str, Any]], *, known: Mapping[str, FieldInfo] | None = None
) -> list[FieldError]:
    """Name each field and its fault. The value is never echoed: it may be private, or not encodable."""
    reasons: dict[str, str] = {}
    for error in errors:
        field = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
        reasons.setdefault(shown(field.removeprefix(".")) or "body", _reason(error, known or {}))
        if len(reasons) == _MOST_ERRORS:
            break
    return [FieldError(field=field, reason=reason) for field, reason in reasons.items()]


def shown(text: str) -> str:
    """A caller's text as it may appear in a message: short, on one line, and encodable."""
    escaped = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text[:120])
    return escaped + "..." * (len(text) > 120)


def suggestion(name: str, known: Collection[str], *, cutoff: float = 0.6) -> str:
    spellings = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name[:120].lower(), spellings, n=1, cutoff=cutoff)
    return f"; did you mean {spellings[nearest[0]]}?" if nearest else ""


def _reason(error: Mapping[str, Any], known: Mapping[str, FieldInfo]) -> str:
    match error["type"]:
        case "extra_forbidden":
            return _unknown_field(str(error["loc"][-1]), _fields_at(error["loc"][:-1], known))
        case "missing":
            return "is required"
        case "string_unicode":
            return "holds a lone surrogate; remove it"
        case "model_type" | "model_attributes_type" | "dict_type":
            return "must be a JSON object"
        case "datetime_from_date_parsing" | "datetime_parsing" | "datetime_type":
            if re.match(r"\s*\d{1,2}[/.-]\d{1,2}[/.-]\d{2,4}", str(error.get("input"))[:20]):
                return "is ambiguous, since day and month could be either way round; write it like 2026-03-04"
            return "is not a time; write it like 2026-03-04T09:30:00Z"
    message: str = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return message[0].lower() + message[1:]


def _fields_at(location: Sequence[str | int], fields: Mapping[str, FieldInfo]) -> Mapping[str, FieldInfo]:
    """The fields of the model nested at `location`, such as a batch's record or one of its links."""
    for part in location:
        if isinstance(part, str):
            model = next(models_in(fields[part].annotation), None) if part in fields else None
            fields = model.model_fields if model else {}
    return fields


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def _unknown_field(name: str, known: Collection[str]) -> str:
    """Why a field is refused. One that the server sets gets its own message, not a spelling suggestion."""
    if "content" in known:
        if name == "version" and "expected_version" in known:
            return "is set by the server; to write only over that version, send expected_version"
        if name in ("id", "version", "archived_at", "stale", "superseded_by", "synced_from"):
            return "is set by the server; leave it out"
        if name in ("user", "project"):
            return "cannot be changed; leave it out"
    return "is not a known field" + suggestion(name, known)
