"""The verbs for what a sync leaves to a person. Syncing itself reads a folder, so it has no route."""

from typing import Unpack

from memoryd.schemas.records import Record
from memoryd.schemas.sync import Acknowledge, Acknowledged, Settle, SyncScope, SyncStatus
from memoryd.verbs.base import Group, Mode, Reach, verb
from memoryd.verbs.examples import PROJECT
from memoryd.verbs.records import ScopeFields


class AcknowledgeFields(ScopeFields, total=False):
    ids: list[str] | None


class SyncVerbs(Group[Mode]):
    _prefix, _tag = "sync.", "sync"

    @verb("GET /v1/sync", SyncScope, Reach.VIEW, operation="sync_status")
    def status(self, request: SyncScope | None = None, /, **fields: Unpack[ScopeFields]) -> SyncStatus:
        """A project's open conflicts, and the rules and pinned records that have arrived unreported."""

    @verb("POST /v1/sync/acknowledge", Acknowledge, Reach.SCOPE, receipt="acknowledge", example={"project": PROJECT})
    def acknowledge(
        self,
        request: Acknowledge | None = None,
        /,
        *,
        idempotency_key: str | None = None,
        **fields: Unpack[AcknowledgeFields],
    ) -> Acknowledged:
        """Mark a project's arrivals as reported."""

    @verb("POST /v1/records/{id}/settle", Settle, Reach.ID, receipt="settle", body_is_optional=True)
    def settle(
        self, id: str, *, take: list[str] | None = None, user: str | None = None, idempotency_key: str | None = None
    ) -> Record:
        """End a record's sync conflicts, if it has any, in every store from its next sync on."""
