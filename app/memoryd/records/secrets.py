"""Redact a request before it is written. It happens first, so that a repeat of the request is still seen as one."""

from typing import Any, TypeVar

from pydantic import BaseModel

from memoryd.redaction import redact_json

M = TypeVar("M", bound=BaseModel)

# Changing one of these would change which record is meant.
_NAMES = {"id", "user", "project", "kind", "key", "session", "to", "fingerprint", "project_root"}


def without_secrets(request: M) -> M:
    return request.model_copy(
        update={name: _cleaned(getattr(request, name)) for name in request.model_fields_set - _NAMES}
    )


def _cleaned(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return without_secrets(value)
    return [_cleaned(item) for item in value] if isinstance(value, list) else redact_json(value)
