"""Errors on the wire (RFC 9457), and their way back to exceptions."""

from http import HTTPStatus

from memoryd import errors
from memoryd.schemas.base import Reply, omitted_when_absent
from memoryd.schemas.records import Record

MEDIA_TYPE = "application/problem+json"

_STATUS: dict[type[errors.MemorydError], int] = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidInputError: 422,
    errors.UnavailableError: 503,
    errors.StorageError: 507,
}


class FieldProblem(Reply):
    field: str
    reason: str


class Problem(Reply):
    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable across releases."""
    detail: str
    """What went wrong and what to do."""
    errors: list[FieldProblem] | None = omitted_when_absent()
    record: Record | None = omitted_when_absent()
    """In a conflict, the stored record."""


def problem(status: int, code: str, detail: str) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


def to_problem(error: errors.MemorydError) -> Problem:
    status = next((status for kind, status in _STATUS.items() if isinstance(error, kind)), 500)
    result = problem(status, error.code, error.detail)
    if isinstance(error, errors.InvalidInputError):
        result.errors = [FieldProblem(**fault) for fault in error.errors]
    if isinstance(error, errors.ConflictError):
        result.record = error.record
    return result


def to_error(found: Problem) -> errors.MemorydError:
    if found.status == HTTPStatus.TOO_MANY_REQUESTS:
        return errors.UnavailableError(found.detail, code=found.code)
    kind = next((kind for kind, status in _STATUS.items() if status == found.status), errors.MemorydError)
    if kind is errors.InvalidInputError:
        faults = [errors.FieldError(field=fault.field, reason=fault.reason) for fault in found.errors or ()]
        return errors.InvalidInputError(faults, code=found.code)
    if kind is errors.ConflictError:
        return errors.ConflictError(found.detail, code=found.code, record=found.record)
    return kind(found.detail, code=found.code)
