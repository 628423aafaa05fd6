"""A call as a value, so that each verb is written once and run by either client."""

import functools
import json
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, overload
from urllib.parse import quote

from memoryd.errors import NotFoundError
from memoryd.schemas.base import Request, shown

P = ParamSpec("P")
R = TypeVar("R")
Mode = TypeVar("Mode")


@dataclass
class Call(Generic[R]):
    reply: type[R]
    method: str
    path: str
    body: Request | None = None
    query: Request | None = None
    user: str | None = None
    """Whose record or session the path must name."""
    writes: bool = False
    idempotency_key: str | None = None
    upload: Callable[[], Iterator[bytes]] | None = None
    slow: bool = False
    """It takes as long as the data needs, so only connecting has a time limit."""
    fallback: R | None = None
    """What a fail-soft client returns in an outage. None where no answer would be honest."""
    pointless: bool = False
    """It concerns a session that was started in an outage, which the server never heard of."""
    then: Callable[[R], R] | None = None

    def params(self) -> dict[str, Any]:
        sent = self.query.model_dump(mode="json", exclude_unset=True, exclude_none=True) if self.query else {}
        params = {name: json.dumps(value) if isinstance(value, dict) else value for name, value in sent.items()}
        return params if self.user is None else params | {"user": self.user}


class Blocking:
    """Marks the verbs of `Client`."""


class Awaiting:
    """Marks the verbs of `AsyncClient`."""


class Group(Generic[Mode]):
    def __init__(self, run: Callable[[Call[Any]], Any], scope: dict[str, str]) -> None:
        self._run = run
        self._scope = scope


class Verb(Generic[P, R]):
    """Makes a method that describes a call into one that performs it: at once, or when awaited."""

    def __init__(self, describe: Callable[Concatenate[Any, P], Call[R]]) -> None:
        self._describe = describe

    @overload
    def __get__(self, group: Group[Blocking], owner: type) -> Callable[P, R]: ...
    @overload
    def __get__(self, group: Group[Awaiting], owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    def __get__(self, group: Group[Any] | None, owner: type) -> Any:
        if group is None:
            return self._describe
        describe = self._describe.__get__(group)

        @functools.wraps(describe)
        def perform(*arguments: Any, **keywords: Any) -> Any:
            return group._run(describe(*arguments, **keywords))

        return perform


def segment(text: str) -> str:
    """Text as one step of a path. Dots too are escaped, or `..` would step out."""
    return quote(text, safe="").replace(".", "%2E")


def by_id(collection: str, id: str, rest: str = "") -> str:
    if not id or "/" in id or not id.isprintable():  # it would name another route
        raise NotFoundError(f"Nothing has the id {shown(id)}.")
    return f"/v1/{collection}/{segment(id)}{rest}"
