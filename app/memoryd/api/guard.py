"""Host, Origin and API key, for every route present and future."""

import ipaddress
import re
from collections.abc import Mapping, Sequence

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from memoryd.api.authentication import PRINCIPAL, Authenticator, principal_of
from memoryd.api.problems import refusal
from memoryd.api.web import is_static
from memoryd.errors import ForbiddenError, MemorydError
from memoryd.schemas.base import shown
from memoryd.schemas.reports import Health
from memoryd.system.loopback import is_loopback
from memoryd.system.memo import Memo

_AUTHORITY = re.compile(r"(?P<name>\[[0-9a-f:.]+\]|[a-z0-9_.-]+)(:\d{1,5})?")


class Guard:
    def __init__(
        self, app: ASGIApp, *, authenticator: Authenticator, any_address: bool, allowed_hosts: Sequence[str]
    ) -> None:
        self._app = app
        self._authenticator = authenticator
        self._any_address = any_address
        self._allowed_hosts = allowed_hosts
        self._host_verdicts = Memo(self._allows_host, longest=300, most=100)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            headers = {name: value.decode("latin-1") for name, value in reversed(scope["headers"])}  # the first wins
            is_page, host = is_static(scope["path"]), headers.get(b"host", "")
            try:
                if _is_probe(scope, headers) and not self._host_verdicts[host]:
                    send = _without_details(send)
                else:
                    self._check_host(host)
                self._check_origin(headers, is_page=is_page)
                if scope["path"] != "/health" and not is_page:
                    scope[PRINCIPAL] = await self._authenticator.principal(scope)
                    principal_of(scope)
            except MemorydError as error:
                await refusal(error, scope)(scope, receive, send)
                return
        await self._app(scope, receive, send)

    def _check_host(self, host: str) -> None:
        if not self._host_verdicts[host]:
            raise ForbiddenError(
                f"The host {shown(host)} is not allowed. If this name is the server's, add it to allowed_hosts.",
                code="host_not_allowed",
            )

    def _allows_host(self, host: str) -> bool:
        """A web page can point a name of its own at this machine (DNS rebinding), but not hide that name."""
        if not (name := _name_in(host)):
            return False
        if is_loopback(name) or self._is_listed(name):
            return True
        # With a key the server is meant to be reached from elsewhere, and an address cannot be rebound.
        return "*" in self._allowed_hosts or (self._any_address and _is_address(name))

    def _check_origin(self, headers: Mapping[bytes, str], *, is_page: bool) -> None:
        origin = headers.get(b"origin")
        if origin is None:
            # A browser sends no Origin for an image or a script, but does say that the request crosses sites.
            allowed = is_page or headers.get(b"sec-fetch-site") not in ("cross-site", "same-site")
            allowed = allowed or headers.get(b"sec-fetch-dest") == "document"
        else:
            authority = origin.lower().partition("://")[2]
            allowed = authority == headers[b"host"].lower() or self._is_listed(_name_in(authority))
        if not allowed:
            raise ForbiddenError(
                "A page from another origin may not call memoryd. Behind a proxy, add its name to allowed_hosts.",
                code="origin_not_allowed",
            )

    def _is_listed(self, name: str) -> bool:
        return any(
            name == allowed or (allowed.startswith("*.") and name.endswith(allowed[1:]))
            for allowed in self._allowed_hosts
        )


def _is_probe(scope: Scope, headers: Mapping[bytes, str]) -> bool:
    """Load balancers and orchestrators ask under whatever name they know the server by, or under none."""
    return scope["path"] == "/health" and scope["method"] in ("GET", "HEAD") and b"origin" not in headers


def _without_details(send: Send) -> Send:
    """A page that has rebound its name looks just like a probe, and is not told the version or what is failing."""
    start: Message = {}

    async def send_less(message: Message) -> None:
        if message["type"] == "http.response.start" and message["status"] == 200:
            start.update(message)
            return
        if start:
            health = Health.model_validate_json(message["body"]).model_copy(update={"version": "", "problems": []})
            message["body"] = health.model_dump_json().encode()
            MutableHeaders(scope=start)["content-length"] = str(len(message["body"]))
            await send(start)
        await send(message)

    return send_less


def _name_in(authority: str) -> str:
    found = _AUTHORITY.fullmatch(authority.lower())
    return found["name"] if found else ""


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
