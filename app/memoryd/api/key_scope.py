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
from memoryd.schemas.keys import Grant, Rights
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.queries import Extent, SharedScope, View
from memoryd.schemas.records import Record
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
        if self.rights and self.rights.shared and (granted := self._granted_record(call, self.rights)):
            return granted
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
            case Reach.USERS:
                _confine_users(call, rights)
            case Reach.ID:
                self._confine_by_id(call, rights)
            case Reach.SCOPE | Reach.VIEW | Reach.EXTENT | Reach.CLEAR | Reach.IMPORT | Reach.PROJECTS:
                self._confine_by_name(call, rights)
            case _:
                assert_never(verb.reach)
        for scope in getattr(call.request, "shared", ()):
            _check_shared(scope, self._in_terms_of(rights, scope.user, scope.project))
        call.for_one_project = rights.project is not None
        call.idempotency_key = _own(call.idempotency_key, rights)
        return call

    def _in_terms_of(self, rights: Rights, user: str | None, project: str | None) -> Rights:
        """The same rights, with `project` for any other name of that project that they use."""
        own = [rights.project] if rights.project and rights.user in (None, user) else []
        names = [*own, *(grant.project for grant in rights.shared if grant.user == user)]
        if user is None or project is None or project in (GLOBAL, *names) or not names:
            return rights
        present = self.unlimited._present_name(user, project)
        alike = {name for name in names if self.unlimited._present_name(user, name) == present}
        granted = any(grant.user == user and grant.project in alike for grant in rights.shared)
        shared = [*rights.shared, *[Grant(user=user, project=project)] * granted]
        return rights.model_copy(update={"project": project if alike & {*own} else rights.project, "shared": shared})

    def _confine_by_name(self, call: Call[Any], rights: Rights) -> None:
        if call.verb.reach is Reach.PROJECTS and rights.project is not None:
            raise ForbiddenError("This key is for one project. To rename or merge, use one that is for every project.")
        for request in call.scoped_requests:
            user = request.named("user") or request.named("default_user") or rights.user
            project = request.named("project") or request.named("default_project")
            _confine(request, self._in_terms_of(rights, user, project), writes=call.verb.writes)
        call.fill_scope(rights.user, rights.project)

    def _confine_by_id(self, call: Call[Any], rights: Rights) -> None:
        check_scope(rights, user=call.user, project=None, writes=call.verb.writes)
        call.user = _user(call.user, rights)
        if rights.project is None:
            return
        try:
            project = self.unlimited.get(call.id, user=call.user).project
        except NotFoundError:
            return  # the verb raises this itself, or replays the reply to a retried delete
        own = self._in_terms_of(rights, call.user, project).project
        if project not in (own, GLOBAL):
            call.user = _NOBODY
        elif project != own and call.verb.writes:
            raise _other_project(rights.project)

    def _granted_record(self, call: Call[Any], rights: Rights) -> Record | None:
        """The record that a call names, if it is reached only through a grant. All but getting it is refused."""
        user = call.user or rights.user
        if call.verb.reach is not Reach.ID or user is None:
            return None
        if (record := self._find(call.id)) is None:
            return None
        rights = self._in_terms_of(rights, record.user, record.project)
        if not _is_granted(rights, record) or (record.user == user and _reaches(rights, record)):
            return None
        if user != record.user and rights.user not in (None, user):
            return None  # it names a third user, which is refused as ever
        if call.verb is not Verbs.get:
            raise ForbiddenError("That record is shared with this key, which may get it and do nothing else to it.")
        successor = self._find(record.superseded_by) if record.superseded_by else None
        return (
            record if successor and _may_read(rights, successor) else record.model_copy(update={"superseded_by": None})
        )

    def _find(self, record_id: str) -> Record | None:
        try:
            record: Record = self.unlimited._without_default_scope().get(record_id)
        except NotFoundError:
            return None
        return record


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
    if isinstance(request, Extent):
        request._with_global = project is None
    if rights.project is not None and request.named("all_projects"):
        # A read is narrowed to the key's project. A clear is not: its caller would believe that everything is gone.
        if not isinstance(request, View):
            raise _other_project(rights.project)
        request.all_projects, request.project = False, rights.project


def _confine_users(call: Call[Any], rights: Rights) -> None:
    if rights.user is not None:
        raise ForbiddenError("This key is for one user. To list or delete users, use one that is for all users.")
    if rights.project is None:
        return
    if call.verb.writes:
        raise ForbiddenError(
            f"This key is for the project {shown(rights.project)}, and deleting a user reaches all their projects. "
            "Clear that project instead, or use a key that is for every project."
        )
    if call.request.project not in (None, rights.project):  # `global` too, which would name other projects' users
        raise ForbiddenError(f"This key lists only the users of the project {shown(rights.project)}.")
    call.request.project = rights.project


def _check_shared(scope: SharedScope, rights: Rights) -> None:
    """A refusal does not show whether the scope exists."""
    if not _may_read(rights, scope):
        raise ForbiddenError(
            f"This key has no grant to read the project {shown(scope.project)} of the user {shown(scope.user)}."
        )


def _may_read(rights: Rights, scope: SharedScope | Record) -> bool:
    return _reaches(rights, scope) or _is_granted(rights, scope)


def _reaches(rights: Rights, scope: SharedScope | Record) -> bool:
    return rights.user in (None, scope.user) and (rights.project in (None, scope.project) or scope.project == GLOBAL)


def _is_granted(rights: Rights, scope: SharedScope | Record) -> bool:
    return any((grant.user, grant.project) == (scope.user, scope.project) for grant in rights.shared)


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
