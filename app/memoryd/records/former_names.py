"""A project's former name leads to its present one.

Finding a scope by a former name raises `Renamed`, inside the transaction and at no extra cost. The call is then made
again under the present name, so nothing is cached, and a write cannot slip in behind a rename.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from pydantic import BaseModel

from memoryd.errors import MemorydError
from memoryd.schemas.queries import Clear
from memoryd.store.scopes import Renamed
from memoryd.store.writer import Waiter
from memoryd.verbs import Call, Reach

Q = TypeVar("Q")
R = TypeVar("R")


def followed(call: Call[Q], renamed: Renamed) -> Call[Q]:
    """The call under the present name. One that must not be made again raises `renamed`."""
    request = _with_present_name(call.request, renamed)
    # Someone who clears the old name means to tidy up, and not to delete the project.
    clears_all = isinstance(request, Clear) and not (request.session or request.where)
    if request == call.request or clears_all or call.verb.reach is Reach.IMPORT:
        raise renamed
    return replace(call, request=request, as_sent=call.as_sent or call.request)


class Following(Generic[Q, R]):
    """Waits for a queued write, and queues it again if its project was renamed."""

    def __init__(self, submit: Callable[[Call[Q], Waiter[R]], None], call: Call[Q], reply: Waiter[R]) -> None:
        self._submit, self._call, self._reply = submit, call, reply

    def set_result(self, result: R, /) -> None:
        self._reply.set_result(result)

    def set_exception(self, error: BaseException, /) -> None:
        if not isinstance(error, Renamed):
            return self._reply.set_exception(error)
        try:
            self._call = followed(self._call, error)
            return self._submit(self._call, self)
        except MemorydError as failure:
            return self._reply.set_exception(failure)


def _with_present_name(value: Any, renamed: Renamed) -> Any:
    if not isinstance(value, BaseModel):
        return value
    changes: dict[str, Any] = {
        name: [_with_present_name(one, renamed) for one in scoped]
        for name in ("records", "shared")
        if (scoped := getattr(value, name, None))
    }
    if (getattr(value, "user", None), getattr(value, "project", None)) == (renamed.user, renamed.former):
        changes["project"] = renamed.present
    return value.model_copy(update=changes)
