"""Single records, and lists of them."""

from functools import partial
from typing import Annotated

from fastapi import Path, Query, Response
from starlette.concurrency import run_in_threadpool

from memoryd.api.examples import PROJECT, RECORD_ID, body, example
from memoryd.api.fast_path import direct
from memoryd.api.loop_bridge import outcome_of
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, Owner, router
from memoryd.schemas.queries import Listing, Page
from memoryd.schemas.records import (
    AddResult,
    Batch,
    BatchResult,
    History,
    NewRecord,
    Patch,
    Record,
    Upsert,
    UpsertResult,
)
from memoryd.schemas.tasks import Related, RelatedRequest

routes = router("records")

RecordId = Annotated[str, Path(openapi_examples=example(RECORD_ID))]


@routes.post(
    "/v1/records",
    status_code=201,
    response_model=AddResult,
    responses={200: {"model": AddResult, "description": "Not added: a duplicate, or memory is disabled"}},
)
@direct
async def add(
    memory: OpenMemory,
    record: Annotated[NewRecord, body(project=PROJECT, content="The deploy needs a migration first.", tags=["deploy"])],
    key: IdempotencyKey = None,
) -> Response:
    """Store a record, unless it repeats one written within the dedup window."""
    if _is_long(record):
        result = await run_in_threadpool(memory.add, record, idempotency_key=key)
    else:
        result = await outcome_of(partial(memory._submit_add, record, idempotency_key=key))
    return Response(result.model_dump_json(), 201 if result.added else 200, media_type="application/json")


@routes.post("/v1/records/batch")
@direct
def add_batch(
    memory: OpenMemory,
    batch: Annotated[
        Batch,
        body(records=[{"project": PROJECT, "content": text} for text in ("Tests use port 0.", "Logs go to stderr.")]),
    ],
    key: IdempotencyKey = None,
) -> BatchResult:
    """Add up to 1,000 records, all or none. The results are in the order of the records."""
    return memory.add_batch(batch, idempotency_key=key)


@routes.put("/v1/records")
def upsert(
    memory: OpenMemory,
    record: Annotated[Upsert, body(project=PROJECT, kind="fact", key="timeout", content="The timeout is 30 seconds.")],
    key: IdempotencyKey = None,
) -> UpsertResult:
    """Create the record with this `key`, or change the fields sent. No change makes no new version."""
    return memory.upsert(record, idempotency_key=key)


@routes.get("/v1/records", name="list")
def list_records(memory: OpenMemory, listing: Annotated[Listing, Query()]) -> Page:
    """A page of records, newest first. Repeat `kinds` and `tags` for several; `metadata` is JSON text."""
    return memory.list(listing)


@routes.get("/v1/records/{id}")
def get(memory: OpenMemory, id: RecordId, user: Owner = None) -> Record:
    """One record, whether live or archived."""
    return memory.get(id, user=user)


@routes.patch("/v1/records/{id}")
def patch(
    memory: OpenMemory,
    id: RecordId,
    changes: Annotated[Patch, body(tags=["uploads"])],
    user: Owner = None,
    key: IdempotencyKey = None,
) -> Record:
    """Change only the fields sent. Null resets a field."""
    return memory.patch(id, changes, user=user, idempotency_key=key)


@routes.get("/v1/records/{id}/history")
def history(memory: OpenMemory, id: RecordId, user: Owner = None) -> History:
    """Every version of a record, oldest first."""
    return memory.history(id, user=user)


@routes.get("/v1/records/{id}/related")
def related(memory: OpenMemory, id: RecordId, request: Annotated[RelatedRequest, Query()]) -> Related:
    """The records within `depth` relations of this one, in either direction, and the relations among them."""
    return memory.related(id, request)


@routes.post("/v1/records/{id}/verify")
def verify(memory: OpenMemory, id: RecordId, user: Owner = None, key: IdempotencyKey = None) -> Record:
    """Confirm that a record still holds. Its age starts again, and a past `expires_at` is dropped."""
    return memory.verify(id, user=user, idempotency_key=key)


@routes.post("/v1/records/{id}/restore")
def restore(memory: OpenMemory, id: RecordId, user: Owner = None, key: IdempotencyKey = None) -> Record:
    """Bring a record back from the archive, and verify it."""
    return memory.restore(id, user=user, idempotency_key=key)


@routes.delete("/v1/records/{id}")
def delete(memory: OpenMemory, id: RecordId, user: Owner = None, key: IdempotencyKey = None) -> Record:
    """Delete a record and its history, and return it one last time."""
    return memory.delete(id, user=user, idempotency_key=key)


def _is_long(record: NewRecord) -> bool:
    """Too long to turn into search terms on the event loop, where every other request would wait for it."""
    return len(record.content) + sum(map(len, record.tags)) + sum(map(len, record.paths)) > 4_000
