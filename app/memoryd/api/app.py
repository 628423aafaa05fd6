"""Assemble the ASGI application."""

from collections.abc import Callable
from functools import cache

from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig

from memoryd.api import openapi
from memoryd.api.authentication import Authenticator
from memoryd.api.fast_path import FastPath
from memoryd.api.guard import Guard
from memoryd.api.limits import Limits
from memoryd.api.log_watch import LogWatch
from memoryd.api.metrics import Metrics
from memoryd.api.problems import add_problem_handlers
from memoryd.api.request_log import RequestLog
from memoryd.api.routes import events, server, transfer, verbs
from memoryd.api.web import add_pages
from memoryd.memory import Memory
from memoryd.schemas.agents import Connected
from memoryd.system.version import VERSION

NO_TELEMETRY: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False}
"""memoryd sends nothing anywhere, and FastAPI would look for an OpenTelemetry provider at every request."""

_DESCRIPTION = (
    "Memory for AI agents. Errors are RFC 9457 problem documents with a stable `code`. "
    "A patch or an upsert keeps the stored value of a field that it leaves out, and null resets one to its default. "
    "The examples here write only to the project `docs-example`, which the example of `/v1/clear` empties. "
    "A key that is limited to another project cannot run them."
)


def create_app(
    memory: Memory,
    *,
    api_key: str | None = None,
    owner_key: str | None = None,
    own_name: str | None = None,
    agents: Callable[[], list[Connected]] = list,
) -> FastAPI:
    """`api_key` stands in when the settings have none. `own_name` is the host name the server was bound to.

    `owner_key` lets commands on the state folder in when a server without an `api_key` comes to need keys.
    `agents` finds the coding agents that are set up on this machine.
    """
    app = FastAPI(
        title="memoryd",
        version=VERSION,
        description=_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        telemetry=NO_TELEMETRY,
    )
    app.state.memory = memory
    app.state.agents = agents
    app.state.stopping = False
    app.state.log_watch = LogWatch(memory._news, stopping=lambda: app.state.stopping)
    for subject in (verbs, events, transfer, server):
        # Not `include_router`, which would build each route again, and then match each request twice.
        app.router.routes.extend(subject.routes.routes)
    add_pages(app)
    add_problem_handlers(app)
    app.openapi = cache(lambda: openapi.document(app))  # type: ignore[method-assign]
    settings = memory.settings
    api_key = settings.api_key.get_secret_value() if settings.api_key else api_key
    app.state.authenticator = authenticator = Authenticator(memory, api_key=api_key, owner_key=owner_key)
    app.state.metrics = Metrics(memory)
    # Middleware, from the innermost to the outermost.
    app.add_middleware(FastPath, routes=app.routes)
    app.add_middleware(Limits, requests_per_minute=settings.requests_per_minute)
    app.add_middleware(
        Guard,
        authenticator=authenticator,
        any_address=bool(api_key),
        allowed_hosts=[*settings.allowed_hosts, *([own_name] if own_name else [])],
    )
    app.add_middleware(RequestLog, metrics=app.state.metrics, log_requests=settings.log_requests)
    return app
