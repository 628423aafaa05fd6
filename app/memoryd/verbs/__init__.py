"""Every verb, described once. `Memory`, both clients, the routes and the key checks are all made from these."""

from functools import cached_property

from memoryd.verbs.base import VERBS, Blocking, Call, Mode, Reach, Verb
from memoryd.verbs.records import RecallVerbs, RecordVerbs
from memoryd.verbs.store import KeyVerbs, TransferVerbs, UpkeepVerbs
from memoryd.verbs.sync import SyncVerbs
from memoryd.verbs.threads import ThreadVerbs
from memoryd.verbs.users import UserVerbs
from memoryd.verbs.work import EventVerbs, ScratchVerbs, SessionVerbs, TaskVerbs

__all__ = ["VERBS", "Blocking", "Call", "Reach", "Verb", "Verbs"]


class Verbs(RecordVerbs[Mode], RecallVerbs[Mode], TransferVerbs[Mode], UpkeepVerbs[Mode]):
    def _without_default_scope(self) -> "Verbs[Mode]":
        return Verbs(self._run)

    @cached_property
    def sessions(self) -> SessionVerbs[Mode]:
        return SessionVerbs(self._run, *self._default_scope)

    @cached_property
    def scratch(self) -> ScratchVerbs[Mode]:
        return ScratchVerbs(self._run, *self._default_scope)

    @cached_property
    def tasks(self) -> TaskVerbs[Mode]:
        return TaskVerbs(self._run, *self._default_scope)

    @cached_property
    def events(self) -> EventVerbs[Mode]:
        return EventVerbs(self._run, *self._default_scope)

    @cached_property
    def threads(self) -> ThreadVerbs[Mode]:
        return ThreadVerbs(self._run, *self._default_scope)

    @cached_property
    def sync(self) -> SyncVerbs[Mode]:
        return SyncVerbs(self._run, *self._default_scope)

    @cached_property
    def users(self) -> UserVerbs[Mode]:
        return UserVerbs(self._run)

    @cached_property
    def keys(self) -> KeyVerbs[Mode]:
        return KeyVerbs(self._run)
