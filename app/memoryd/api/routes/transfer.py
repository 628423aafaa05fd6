"""Export and import."""

import os
from collections.abc import Iterator
from functools import partial
from typing import IO, Annotated

from fastapi import Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect

from memoryd.api.key_scope import KeyScoped
from memoryd.api.routes.base import IdempotencyKey, OpenMemory, router
from memoryd.errors import InvalidInputError
from memoryd.schemas.transfer import Export, Import, ImportReport
from memoryd.schemas.uploads import UploadReport
from memoryd.system.disk import spooling
from memoryd.system.threads import in_thread
from memoryd.transfer.formats.exports import EXPORTS
from memoryd.transfer.formats.json.native import MEDIA_TYPE
from memoryd.verbs import Call, Verbs, examples

routes = router()


class JsonLines(StreamingResponse):
    media_type = MEDIA_TYPE


@routes.get(
    "/v1/export",
    tags=[Verbs.export.tag],
    response_class=JsonLines,
    responses={200: {"content": {one.media_type: {} for one in EXPORTS.values()}}},
)
def export(memory: OpenMemory, request: Annotated[Export, Query()]) -> JsonLines:
    """Every record with its history, archive included, in the order of writing."""
    file, exported = memory.export(request), EXPORTS[request.format]
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    headers = {
        "Content-Length": str(size),
        # Swagger UI cannot display JSONL, but offers an attachment as a download.
        "Content-Disposition": f'attachment; filename="memory{exported.suffix}"',
        "X-Content-Type-Options": "nosniff",
    }
    return JsonLines(_blocks(file), headers=headers, media_type=exported.media_type)


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while block := file.read(2**18):
            yield block


@routes.post(
    "/v1/import",
    name="import",
    tags=[Verbs.import_.tag],
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {
                # Swagger UI would put quotes around the example of any type with "json" in its name.
                "text/plain": {"schema": {"type": "string"}, "example": examples.IMPORT},
                MEDIA_TYPE: {"schema": {"type": "string"}},
            },
        }
    },
)
async def import_file(
    memory: OpenMemory, request: Request, options: Annotated[Import, Query()], key: IdempotencyKey = None
) -> ImportReport:
    """Import the file in the body, whatever its content type. A bad line is reported and the rest go in."""
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise InvalidInputError.at("body", "must be the file itself, not a form; with curl, use --data-binary @file")
    # A read-only key is refused here, before its file is on our disk.
    call = memory.confined(Call(Verbs.import_, options, idempotency_key=key))
    with await _spooled(request, memory) as call.source:
        report: ImportReport = await in_thread(partial(memory.unlimited._run, call), writes=True)
        return report


@routes.post("/page/import", include_in_schema=False, openapi_extra={"requestBody": {}})
async def import_upload(memory: OpenMemory, request: Request, options: Annotated[Import, Query()]) -> UploadReport:
    """Several files or folders from the web page. The body is an `Upload`."""
    confined = memory.confined(Call(Verbs.import_, options)).request
    with await _spooled(request, memory) as body:
        return await in_thread(partial(memory.unlimited._import_upload, body, confined), writes=True)


async def _spooled(request: Request, memory: KeyScoped) -> IO[bytes]:
    try:
        with spooling(memory.unlimited.settings.state_dir) as file:
            async for block in request.stream():
                await run_in_threadpool(file.write, block)
    except ClientDisconnect:
        raise InvalidInputError.at("body", "was cut off, so nothing was imported") from None
    return file
