"""`Memory` as the holder of a key may use it: the one place where a key's scope is enforced.

Routes and MCP tools get this in the place of `Memory`. A verb that `_RULES` does not list is the administrator's.
"""

import hashlib
import json
import secrets
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from typing import Any, cast

from memoryd.errors import ForbiddenError, InvalidInputError, NotFoundError
from memoryd.memory import Memory
from memoryd.schemas.base import Request, shown
from memoryd.schemas.keys import Rights
from memoryd.schemas.records import GLOBAL
from memoryd.schemas.values import MAX_IDEMPOTENCY_KEY

# Asking as a user who owns nothing gives the very reply that an unknown id gets.
_NOBODY = secrets.token_hex(16)


def confined(memory: Memory, rights: Rights | None) -> Memory:
    return memory if rights is None else cast(Memory, _Confined(memory, rights))


def require_administrator(rights: Rights | None) -> None:
    if rights is not None:
        raise ForbiddenError("Only the administrator may do this. Use the server's api_key.")


def check_scope(rights: Rights, *, user: str | None, project: str | None, writes: bool) -> None:
    if user is not None and rights.user not in (None, user):
        raise ForbiddenError(f"This key is for the user {shown(rights.user or '')}. Leave user out, or name that one.")
    if rights.project is not None and project not in (None, rights.project) and (writes or project != GLOBAL):
        raise _other_project(rights.project)


def _other_project(own: str) -> ForbiddenError:
    return ForbiddenError(f"This key is for the project {shown(own)}. Besides that, it may only read global.")


class _Call:
    """A verb's arguments. Its scope is in a request, as the routes pass it, or else in the keywords."""

    def __init__(self, memory: Memory, rights: Rights, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        self.memory, self.rights, self.arguments, self.keywords = memory, rights, arguments, keywords
        scoped = (one for one in arguments if isinstance(one, Request) and "user" in type(one).model_fields)
        self.request: Any = next(scoped, None)

    def named(self, field: str) -> Any:
        if self.request is None:
            return self.keywords.get(field)
        return getattr(self.request, field) if field in self.request.model_fields_set else None

    def set(self, field: str, value: Any) -> None:
        if self.request is None:
            self.keywords[field] = value
        else:
            setattr(self.request, field, value)

    def settle(self, *, writes: bool, by_id: bool = False, prefix: str = "") -> None:
        """Refuse another's scope, and fill in the key's own where the caller names none."""
        user, project = self.named(f"{prefix}user"), self.named(f"{prefix}project")
        check_scope(self.rights, user=user, project=project, writes=writes)
        if user is None:
            if self.rights.user is None:
                raise InvalidInputError.at("user", "is required, because this key is for all users")
            self.set(f"{prefix}user", self.rights.user)
        if project is None and self.rights.project is not None and not by_id:
            self.set(f"{prefix}project", self.rights.project)


def _unscoped(call: _Call) -> None:
    """It shows nothing that is stored."""


def _view(call: _Call) -> None:
    call.settle(writes=False)
    if call.rights.project is not None and call.named("all_projects"):
        call.set("all_projects", False)
        call.set("project", call.rights.project)


def _extent(call: _Call) -> None:
    everything = call.named("project") is None
    call.settle(writes=False)
    call.request._with_global = everything


def _write(call: _Call) -> None:
    call.settle(writes=True)


def _clear(call: _Call) -> None:
    # Not narrowed, as a read is: the caller would believe that everything is gone.
    if call.rights.project is not None and call.named("all_projects"):
        raise _other_project(call.rights.project)
    _write(call)


def _batch(call: _Call) -> None:
    for record in call.arguments[0].records:
        _write(_Call(call.memory, call.rights, (record,), {}))


def _import(call: _Call) -> None:
    """`user` and `project` would move every entry here. Without them, one that names another scope is refused."""
    user = call.named("user")
    check_scope(call.rights, user=user, project=call.named("project"), writes=True)
    if user is not None:
        call.set("default_user", user)
    call.settle(writes=True, prefix="default_")
    call.request._only = (call.request.default_user, call.rights.project)


def _by_id(call: _Call, *, writes: bool) -> None:
    call.settle(writes=writes, by_id=True)
    if (own := call.rights.project) is None:
        return
    record_id = call.arguments[0] if call.arguments else call.keywords["id"]
    try:
        project = call.memory.get(record_id, user=call.named("user")).project  # which never changes
    except NotFoundError:
        return  # the verb says so itself, or repeats the reply to a delete that is being retried
    if project not in (own, GLOBAL):
        call.set("user", _NOBODY)
    elif project != own and writes:
        raise _other_project(own)


_Rule = Callable[[_Call], None]


def _each(rule: _Rule, verbs: str) -> dict[str, _Rule]:
    return dict.fromkeys(verbs.split(), rule)


_READS = {
    **_each(_unscoped, "policy"),
    **_each(_view, "lookup context list sessions.list tasks.board events.list"),
    **_each(_extent, "export stats projects"),
    **_each(partial(_by_id, writes=False), "get history related sessions.get scratch.get scratch.list"),
}
_RULES = _READS | {
    **_each(_write, "add _submit_add upsert sessions.start tasks.add events.publish"),
    **_each(partial(_by_id, writes=True), "patch delete verify restore tasks.move tasks.claim"),
    **_each(partial(_by_id, writes=True), "sessions.iterate sessions.phase sessions.finalize"),
    **_each(partial(_by_id, writes=True), "scratch.put scratch.delete"),
    "add_batch": _batch,
    "clear": _clear,
    "import_": _import,
}
_GROUPS = {verb.partition(".")[0] for verb in _RULES if "." in verb}


class _Confined:
    def __init__(self, memory: Memory, rights: Rights, group: str = "") -> None:
        self.settings = memory.settings
        self._memory = memory
        self._rights = rights
        self._group = group

    def __getattr__(self, name: str) -> Any:
        verb = self._group + name
        if verb in _GROUPS:
            return _Confined(self._memory, self._rights, f"{verb}.")
        if verb not in _RULES:
            require_administrator(self._rights)
        if self._rights.read_only and verb not in _READS:
            raise ForbiddenError("This key is read-only. Use one that may write.")
        return partial(self._call, verb)

    def _call(self, verb: str, /, *arguments: Any, **keywords: Any) -> Any:
        _RULES[verb](_Call(self._memory, self._rights, arguments, keywords))
        retry = keywords.get("idempotency_key")
        if retry and retry.strip() and len(retry) <= MAX_IDEMPOTENCY_KEY:  # `Memory` refuses any other
            # Or the key of one project could use up another's, and have its replies repeated.
            own = json.dumps([self._rights.user, self._rights.project, retry])
            keywords["idempotency_key"] = hashlib.sha256(own.encode()).hexdigest()
        return attrgetter(verb)(self._memory)(*arguments, **keywords)
