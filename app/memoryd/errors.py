"""Every failure memoryd reports. Each interface translates this tree in one place."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypedDict

if TYPE_CHECKING:
    from memoryd.schemas.records import Record


class FieldError(TypedDict):
    field: str
    reason: str


class MemorydError(Exception):
    """The base of all failures. `code` is stable; `detail` says what to do."""

    code = "internal_error"

    def __init__(self, detail: str, *, code: str | None = None) -> None:
        super().__init__(detail)
        self.detail = detail
        if code is not None:
            self.code = code


class InvalidInputError(MemorydError):
    """The request is wrong, and nothing was written. `errors` names the fields."""

    code = "invalid_input"

    def __init__(self, errors: Sequence[FieldError], *, code: str | None = None) -> None:
        super().__init__("; ".join(f"{error['field']}: {error['reason']}" for error in errors), code=code)
        self.errors = list(errors)

    @classmethod
    def at(cls, field: str, reason: str, *, code: str | None = None) -> "InvalidInputError":
        return cls([FieldError(field=field, reason=reason)], code=code)


class NotFoundError(MemorydError):
    code = "not_found"


class ConflictError(MemorydError):
    """The request contradicts what is stored. `record` is the stored record, when there is one."""

    code = "conflict"

    def __init__(self, detail: str, *, code: str | None = None, record: "Record | None" = None) -> None:
        super().__init__(detail, code=code)
        self.record = record


class UnauthorizedError(MemorydError):
    code = "unauthorized"


class ForbiddenError(MemorydError):
    code = "forbidden"


class TooLargeError(MemorydError):
    code = "too_large"


class UnavailableError(MemorydError):
    """A passing condition: the same request may succeed in a moment."""

    code = "unavailable"


class StorageError(MemorydError):
    """The database or the state folder cannot be used until someone acts."""

    code = "storage_error"


class ConfigError(MemorydError):
    code = "config_error"
