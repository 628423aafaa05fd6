"""What a verb is, and what one use of it is.

A verb is declared once, as a method with no body. Its signature and docstring are what `Memory` and the clients offer,
and its decorator gives the route and the rules. The routes, the key checks and the write path all read that.
"""

import inspect
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property, update_wrapper
from types import MethodType, NoneType
from typing import Any, ClassVar, Concatenate, Generic, ParamSpec, Self, TypeVar, overload

from memoryd.errors import InvalidInputError
from memoryd.schemas.base import NotStored, Request
from memoryd.schemas.records import Batch
from memoryd.schemas.sessions import ScratchKey
from memoryd.schemas.transfer import OnProgress, Source, named_after
from memoryd.schemas.users import UserName

P = ParamSpec("P")
Q = TypeVar("Q")
R = TypeVar("R")
Mode = TypeVar("Mode")

VERBS: "dict[str, Verb[..., Any, Any]]" = {}
"""By their names in Python, such as `sessions.start`."""


class Reach(Enum):
    """Whose data a verb touches. It decides where a default scope is filled in, and what a key may do."""

    NOTHING = auto()
    """It shows nothing that is stored."""
    STORE = auto()
    """The whole store, so it is the administrator's."""
    SCOPE = auto()
    """It writes to one user's project."""
    VIEW = auto()
    """It reads one user's project together with `global`, as a lookup does."""
    EXTENT = auto()
    """It reads all that its request does not narrow, as an export does: with no user, every user."""
    ID = auto()
    """One record or session. If a user is named, another's is not found."""
    CLEAR = auto()
    """Like SCOPE, but a default never decides what is deleted."""
    IMPORT = auto()
    """Whatever scopes the file names."""
    PROJECTS = auto()
    """A user's projects as wholes, so it is for keys that reach every project."""
    USERS = auto()
    """Users as a whole, so it is for the administrator and for keys that reach all users."""


@dataclass(slots=True)
class Call(Generic[Q]):
    """One use of a verb, with a request that has been validated."""

    verb: "Verb[..., Q, Any]"
    request: Q
    id: str = ""
    """The record or session in the route's path."""
    key: str | None = None
    """The scratch key in the route's path."""
    user: str | None = None
    """Whose record or session `id` must name, or the user in the route's path."""
    idempotency_key: str | None = None
    source: Source | None = None
    """The file to import."""
    for_one_project: bool = False
    """The caller's key is for one project, so the call must neither change nor name another."""
    on_progress: OnProgress | None = None
    """Only `Memory` calls it: a server sends no progress."""
    is_abandoned: Callable[[], bool] | None = None
    """For a read: whether nobody waits for it any more."""
    as_sent: Q | None = None
    """The request before a project's former name was replaced in it. A retry will look like this."""

    def __post_init__(self) -> None:
        if "{key}" in self.verb.path:
            ScratchKey.parse({"key": self.key})
        if "{user}" in self.verb.path:
            UserName.parse({"user": self.user})
        if self.verb.reach is Reach.ID and self.user is None:
            self.user = getattr(self.request, "user", None)

    @property
    def scoped_requests(self) -> Sequence[Request]:
        """The requests that name a user and a project: the call's own, or each record of its batch."""
        if isinstance(self.request, Batch):
            return self.request.records
        is_scoped = self.verb.reach not in (Reach.ID, Reach.USERS)
        return [self.request] if isinstance(self.request, Request) and is_scoped else []

    def fill_scope(self, user: str | None, project: str | None) -> None:
        """Use this user and project wherever the call names none."""
        if self.verb.reach is Reach.ID:
            self.user = user if self.user is None else self.user
        elif self.verb.reach not in (Reach.NOTHING, Reach.STORE):
            prefix = "default_" if self.verb.reach is Reach.IMPORT else ""
            for request in self.scoped_requests:
                for name, value in ((f"{prefix}user", user), (f"{prefix}project", project)):
                    if value is not None and request.named(name) is None:
                        setattr(request, name, value)


Fallback = Callable[[Call[Any], NotStored], Any]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """What a verb may declare besides its route, request and reach."""

    receipt: str | None = None
    """For a write: the name that is hashed into its idempotency receipts. It is stored, so it never changes."""
    fallback: Fallback | None = None
    """The reply that stands in when the store is not used. Without one, the call goes ahead or raises."""
    falls_back_when: tuple[NotStored, ...] = ("disabled", "unavailable")
    """While memory is disabled, and for a fail-soft client in an outage."""
    slow: bool = False
    """It takes as long as the data needs, so a client limits only the time to connect."""
    busy: bool = False
    """It is called so often that the server answers it on the fast path."""
    operation: str | None = None
    """Its id in the OpenAPI document, if that is not the method's name."""
    status: int = 200
    example: Mapping[str, Any] = field(default_factory=dict)
    """The body that /docs prefills."""
    example_id: str | None = None
    body_is_optional: bool = False


class Blocking:
    """Marks verbs that return their reply."""


class Awaiting:
    """Marks verbs that return a coroutine."""


class Group(Generic[Mode]):
    """Some verbs, and the function that carries out their calls."""

    _prefix: ClassVar[str] = ""
    _tag: ClassVar[str]

    def __init__(self, run: Callable[[Call[Any]], Any], user: str | None = None, project: str | None = None) -> None:
        self._run = run
        self._default_scope = user, project


class Verb(Generic[P, Q, R]):
    """As an attribute of a group, it is a method that performs the call: at once, or when awaited."""

    def __init__(
        self, method: Callable[Concatenate[Any, P], R], route: str, request: type[Q], reach: Reach, rules: Rules
    ) -> None:
        update_wrapper(self, method)
        self.signature, self.description = inspect.signature(method), inspect.getdoc(method)
        self.http_method, self.path = route.split()
        self.request, self.reach, self.rules = request, reach, rules
        self.reply: type[R] = self.signature.return_annotation

    def __set_name__(self, group: type[Group[Any]], name: str) -> None:
        self.name, self.tag = group._prefix + name, group._tag
        self.operation = self.rules.operation or name
        VERBS[self.name] = self

    @overload
    def __get__(self, group: None, owner: type) -> Self: ...

    @overload
    def __get__(self, group: Group[Blocking], owner: type) -> Callable[P, R]: ...

    @overload
    def __get__(self, group: Group[Awaiting], owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...

    def __get__(self, group: Group[Any] | None, owner: type | None = None) -> Any:
        return self if group is None else MethodType(self, group)

    def __call__(self, group: Group[Any], /, *arguments: Any, **keywords: Any) -> Any:
        try:
            given = self.signature.bind(group, *arguments, **keywords).arguments
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        call = self._call_of(given)
        user, project = group._default_scope
        if self.reach is not Reach.CLEAR:
            # A default project does not narrow an export, or a backup would quietly leave the others out.
            call.fill_scope(user, None if self.reach is Reach.EXTENT else project)
        return group._run(call)

    @property
    def writes(self) -> bool:
        return self.rules.receipt is not None

    @cached_property
    def takes_body(self) -> bool:
        """Whether its request travels as a JSON body, and not in the query string."""
        has_request = self.request is not NoneType
        return has_request and self.http_method in ("POST", "PUT", "PATCH") and self.reach is not Reach.IMPORT

    def fallback(self, reason: NotStored) -> Fallback | None:
        return self.rules.fallback if reason in self.rules.falls_back_when else None

    def _call_of(self, given: dict[str, Any]) -> Call[Any]:
        """Sort a method's arguments into the parts of a call, and the fields of its request."""
        del given["self"]
        parts = {part: given.pop(name) for name, part in _PARTS.items() if name in given}
        keywords = given.pop("fields", {})
        if parts.get("source", "") is None:
            raise InvalidInputError.at("source", "must be a path, or a file opened in binary mode")
        if not issubclass(self.request, Request):
            return Call(self, None, **parts)
        if made := next((value for value in given.values() if isinstance(value, self.request)), None):
            return Call(self, made.model_copy(deep=True), **parts)
        if isinstance(plainer := given.get("request"), Request) and issubclass(self.request, type(plainer)):
            return Call(self, self.request.parse(plainer.model_dump(exclude_unset=True)), **parts)
        defaults = named_after(parts.get("source"))
        fields = keywords | {name: value for name, value in defaults.items() if keywords.get(name) is None}
        fields |= {name: value for name, value in given.items() if value is not self.signature.parameters[name].default}
        request = self.request.parse(fields)
        if isinstance(request, Batch):  # the caller's own objects must not be given a scope
            request.records = [one.model_copy() for one in request.records]
        return Call(self, request, **parts)


# The parameters that are no field of a request, each with the part of the call that it gives.
_PARTS = {
    "session_id": "id",
    **{name: name for name in ("id", "key", "user", "idempotency_key", "source", "on_progress")},
}


def verb(
    route: str, request: type[Q], reach: Reach, **rules: Any
) -> Callable[[Callable[Concatenate[Any, P], R]], Verb[P, Q, R]]:
    """Declare a verb. `rules` are the fields of `Rules`. Its handler is marked with `reads`, `writes` or `handles`."""
    return lambda method: Verb(method, route, request, reach, Rules(**rules))
