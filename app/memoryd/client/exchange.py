"""The part of a call that both clients share: building the request, reading the reply and deciding to retry."""

import io
import json
import logging
import os
import random
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from memoryd.errors import InvalidInputError, MemorydError, NotFoundError, StorageError, UnavailableError
from memoryd.schemas.base import shown
from memoryd.schemas.problems import Problem, to_error
from memoryd.schemas.transfer import Source
from memoryd.system.disk import open_to_read
from memoryd.system.spool import Spool
from memoryd.verbs import Call, Verbs
from memoryd.verbs.work import UNSAVED_SESSION

log = logging.getLogger("memoryd.client")

_FIRST_PAUSE = 0.2
_LONGEST_PAUSE = 5.0
_EXPORT_TYPES = ("application/jsonl", "text/markdown", "text/toon")
_PASSING = (429, 502, 503, 504)


@dataclass
class RetryPolicy:
    url: str
    """Without any password, for messages."""
    timeout: float
    retries: int
    fail_soft: bool
    in_outage: bool = False


class Exchange:
    def __init__(self, call: Call[Any], policy: RetryPolicy, *, then: Callable[[Any], Any] | None) -> None:
        """`then` takes the server's reply, and gives the caller's."""
        self.then = then
        self._call = call
        self._policy = policy
        self._path = _path_of(call)
        self._fallback = call.verb.fallback("unavailable") if policy.fail_soft else None
        # An agent that can do without memory should not wait through the retries on every call.
        self._tries_left = 0 if call.source is not None or (self._fallback and policy.in_outage) else policy.retries
        self._pause = _FIRST_PAUSE
        self._asked_to_wait = 0.0
        # One key for all the tries is what makes a write safe to repeat.
        self._key = call.idempotency_key
        if self._key is None and call.verb.writes and self._tries_left:
            self._key = str(uuid.uuid4())
        if self._key is not None and not (self._key.isascii() and self._key.isprintable() and self._key.strip()):
            raise InvalidInputError.at("Idempotency-Key", "must be printable ASCII")

    @property
    def is_for_unsaved_session(self) -> bool:
        """Whether it concerns a session that was started in an outage, which the server never heard of."""
        return self._fallback is not None and self._call.id == UNSAVED_SESSION

    def request(self) -> dict[str, Any]:
        call, verb, timeout = self._call, self._call.verb, self._policy.timeout
        headers = {"Idempotency-Key": self._key.strip()} if self._key else {}
        params = {} if call.user is None or "{user}" in verb.path else {"user": call.user}
        content: str | Iterator[bytes] | None = None if call.source is None else _blocks(call.source)
        if verb.takes_body:
            headers["Content-Type"], content = "application/json", call.request.model_dump_json(exclude_unset=True)
        elif call.request is not None:
            sent = call.request.model_dump(mode="json", exclude_unset=True, exclude_none=True)
            params |= {name: json.dumps(value) if isinstance(value, dict) else value for name, value in sent.items()}
        return {
            "method": verb.http_method,
            "url": self._path,
            "params": params,
            "headers": headers,
            "content": content,
            "timeout": httpx.Timeout(None, connect=timeout) if verb.rules.slow else timeout,
        }

    def download(self, response: httpx.Response) -> IO[bytes] | None:
        """A file to copy the reply into, if the reply is one."""
        if self._call.verb is not Verbs.export or not response.is_success:
            return None
        if not response.headers.get("content-type", "").startswith(_EXPORT_TYPES):
            raise self._not_ours(response)
        return Spool()

    def result(self, response: httpx.Response, download: IO[bytes] | None) -> Any:
        if not response.is_success:
            wait = response.headers.get("retry-after", "")
            self._asked_to_wait = int(wait) if wait.isdecimal() else 0
            raise self._refusal(response)
        self._policy.in_outage = False
        if download is not None:
            download.seek(0)
            return download
        result = self._parse(self._call.verb.reply, response)
        return self.then(result) if self.then else result

    def pause_after(self, error: MemorydError | httpx.HTTPError) -> float | None:
        """How long to wait before the next try. None to settle for the fallback; raises if there is none."""
        failure = error if isinstance(error, MemorydError) else self._unreachable(str(error) or type(error).__name__)
        if isinstance(failure, UnavailableError) and failure.code != "timed_out" and self._tries_left:
            self._tries_left -= 1
            self._pause *= 2
            return min(max(random.uniform(self._pause / 4, self._pause / 2), self._asked_to_wait), _LONGEST_PAUSE)
        if not (self._fallback and type(failure) in (UnavailableError, StorageError, MemorydError)):
            raise failure from (None if failure is error else error)
        self._policy.in_outage = True
        log.warning("Going on without memory (%s %s): %s", self._call.verb.http_method, self._path, failure.detail)
        return None

    @property
    def fallback(self) -> Any:
        return self._fallback and self._fallback(self._call, "unavailable")

    def _refusal(self, response: httpx.Response) -> MemorydError:
        try:
            return to_error(Problem.model_validate_json(response.content))
        except ValidationError:  # a proxy's own page
            passing = response.status_code in _PASSING
            return self._unreachable(f"HTTP {response.status_code}") if passing else self._not_ours(response)

    def _parse(self, reply: type[BaseModel], response: httpx.Response) -> BaseModel:
        try:
            return reply.model_validate_json(response.content)
        except ValidationError as error:
            raise self._not_ours(response) from error

    def _unreachable(self, cause: str) -> UnavailableError:
        detail = f"No complete answer from {self._policy.url}: {cause}. Check that memoryd is running there."
        return UnavailableError(detail, code="unreachable")

    def _not_ours(self, response: httpx.Response) -> MemorydError:
        return MemorydError(
            f"{self._policy.url} does not answer like memoryd (HTTP {response.status_code}). "
            "Check the address, and any proxy in front of it.",
            code="bad_reply",
        )


def _path_of(call: Call[Any]) -> str:
    if "{id}" in call.verb.path and (not call.id or "/" in call.id or not call.id.isprintable()):
        raise NotFoundError(f"Nothing has the id {shown(call.id)}.")  # it would name another route
    # Dots too are escaped, or `..` would step out of the route.
    steps = {"id": call.id, "key": call.key or "", "user": call.user or ""}
    return call.verb.path.format_map({name: quote(text, safe="").replace(".", "%2E") for name, text in steps.items()})


def _blocks(source: Source) -> Iterator[bytes]:
    if isinstance(source, io.TextIOBase):
        raise InvalidInputError.at("source", 'must be opened in binary mode ("rb")')
    return _blocks_at(Path(source)) if isinstance(source, str | os.PathLike) else iter(partial(source.read, 2**16), b"")


def _blocks_at(path: Path) -> Iterator[bytes]:
    with open_to_read(path) as file:
        yield from _blocks(file)
