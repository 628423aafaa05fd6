"""Metrics for Prometheus to scrape."""

from fastapi import Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from memoryd.api.authentication import principal_of
from memoryd.api.key_scope import require_administrator
from memoryd.api.routes.base import router

routes = router("upkeep")


@routes.get("/metrics", include_in_schema=False)
def metrics(request: Request) -> Response:
    require_administrator(principal_of(request.scope).key)
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
