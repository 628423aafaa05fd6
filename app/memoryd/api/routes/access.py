"""Who the caller is, and the administrator's keys for others."""

from fastapi import Request

from memoryd.api.authentication import principal_of
from memoryd.api.routes.base import OpenMemory, router
from memoryd.schemas.keys import Access, ApiKey, CreatedKey, KeyList, NewKey, Rights

routes = router("access")


@routes.get("/v1/access")
async def access(request: Request) -> Access:
    """What the caller's key may do. On a server that needs no key, everyone is the administrator."""
    if (key := principal_of(request.scope).key) is None:
        return Access.of_administrator(keys_required=await request.app.state.authenticator.keys_required())
    return Access(keys_required=True, administrator=False, **key.model_dump(include=set(Rights.model_fields)))


# These are not in the OpenAPI document: trying the example in /docs would close an open server for good.


@routes.post("/v1/keys", status_code=201, include_in_schema=False)
def create_key(memory: OpenMemory, new: NewKey) -> CreatedKey:
    return memory.keys.create(new)


@routes.get("/v1/keys", include_in_schema=False)
def list_keys(memory: OpenMemory) -> KeyList:
    return memory.keys.list()


@routes.delete("/v1/keys/{id}", include_in_schema=False)
def revoke_key(memory: OpenMemory, id: str) -> ApiKey:
    return memory.keys.revoke(id)
