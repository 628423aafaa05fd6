"""What the holder of an API key may do: the one place where a key's scope is enforced.

Routes and MCP tools get a `KeyScoped` in the place of `Memory`. The rule for a call follows from its verb's `Reach`.
"""

import hashlib
import json
import secrets
from typing import Any, TypeVar, assert_never

from memoryd.errors import ForbiddenError, InvalidInputError, NotFoundError
from memoryd.memory import Memory
from memoryd.schemas.base import Request, shown
from memoryd.schemas.keys import Rights
from memoryd.schemas.queries import Extent, Lookup, View
from memoryd.schemas.records import GLOBAL
from memoryd.schemas.transfer import Import
from memoryd.schemas.values import MAX_IDEMPOTENCY_KEY
from memoryd.verbs import Blocking, Call, Reach, Verbs

Q = TypeVar("Q")

# A user who owns nothing, so that a record out of reach gets the same reply as an unknown id.
_NOBODY = secrets.token_hex(16)


class KeyScoped(Verbs[Blocking]):
    """The verbs of `memory`, as far as a key reaches. Without `rights` it is the administrator's, and has no limit."""

    def __init__(self, memory: Memory, rights: Rights | None) -> None:
        super().__init__(self.run)
        self.unlimited = memory
        self.rights = rights

    def run(self, call: Call[Any]) -> Any:
        return self.unlimited._run(self.confined(call))

    def confined(self, call: Call[Q]) -> Call[Q]:
        """Refuse a call that reaches too far, and fill in the key's own scope where it names none."""
        rights, verb = self.rights, call.verb
        if rights is None:
            return call
        if rights.read_only and verb.writes and verb.reach is not Reach.STORE:
            raise ForbiddenError("This key is read-only. Use one that may write.")
        match verb.reach:
            case Reach.NOTHING:
                pass
            case Reach.STORE:
                require_administrator(rights)
            case Reach.ID:
                self._confine_by_id(call, rights)
            case Reach.SCOPE | Reach.VIEW | Reach.EXTENT | Reach.CLEAR | Reach.IMPORT:
                for request in call.scoped_requests:
                    _confine(request, rights, writes=verb.writes)
                call.fill_scope(rights.user, rights.project)
            case _:
                assert_never(verb.reach)
        call.for_one_project = rights.project is not None
        call.idempotency_key = _own(call.idempotency_key, rights)
        return call

    def _confine_by_id(self, call: Call[Any], rights: Rights) -> None:
        check_scope(rights, user=call.user, project=None, writes=call.verb.writes)
        call.user = _user(call.user, rights)
        if rights.project is None:
            return
        try:
            project = self.unlimited.get(call.id, user=call.user).project  # a record's project never changes
        except NotFoundError:
            return  # the verb raises this itself, or replays the reply to a retried delete
        if project not in (rights.project, GLOBAL):
            call.user = _NOBODY
        elif project != rights.project and call.verb.writes:
            raise _other_project(rights.project)


def require_administrator(rights: Rights | None) -> None:
    if rights is not None:
        raise ForbiddenError("Only the administrator may do this. Use the server's api_key.")


def check_scope(rights: Rights, *, user: str | None, project: str | None, writes: bool) -> None:
    if user is not None and rights.user not in (None, user):
        raise ForbiddenError(f"This key is for the user {shown(rights.user or '')}. Leave user out, or name that one.")
    if rights.project is not None and project not in (None, rights.project) and (writes or project != GLOBAL):
        raise _other_project(rights.project)


def _confine(request: Request, rights: Rights, *, writes: bool) -> None:
    user, project = request.named("user"), request.named("project")
    check_scope(rights, user=user, project=project, writes=writes)
    if isinstance(request, Import):
        # Its `user` and `project` move every entry. Without them, an entry that names another scope is refused.
        user = user or request.named("default_user")
        check_scope(rights, user=user, project=request.named("default_project"), writes=True)
        request.default_user = _user(user, rights)
        request._only = request.default_user, rights.project
        return
    _user(user, rights)
    if isinstance(request, Lookup) and request.shared:
        raise ForbiddenError("This key has no grant to read a shared scope.")
    if isinstance(request, Extent):
        request._with_global = project is None
    if rights.project is not None and request.named("all_projects"):
        # A read is narrowed to the key's project. A clear is not: its caller would believe that everything is gone.
        if not isinstance(request, View):
            raise _other_project(rights.project)
        request.all_projects, request.project = False, rights.project


def _user(named: str | None, rights: Rights) -> str:
    if (user := named or rights.user) is None:
        raise InvalidInputError.at("user", "is required, because this key is for all users")
    return user


def _own(idempotency_key: str | None, rights: Rights) -> str | None:
    """Keys of different projects must not use up each other's idempotency keys, or get each other's replies."""
    if not idempotency_key or not idempotency_key.strip() or len(idempotency_key) > MAX_IDEMPOTENCY_KEY:
        return idempotency_key  # none, or one that `Memory` refuses
    return hashlib.sha256(json.dumps([rights.user, rights.project, idempotency_key]).encode()).hexdigest()


def _other_project(own: str) -> ForbiddenError:
    return ForbiddenError(f"This key is for the project {shown(own)}. Besides that, it may only read global.")
