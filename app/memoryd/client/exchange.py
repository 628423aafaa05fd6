"""One call's dealings with the server, apart from the waiting: the request, the reply, and whether to try again."""

import logging
import random
import uuid
from dataclasses import dataclass
from typing import IO, Any, Generic, cast

import httpx
from pydantic import BaseModel, ValidationError

from memoryd.client.calls import Call, R
from memoryd.errors import InvalidInputError, MemorydError, StorageError, UnavailableError
from memoryd.schemas.problems import Problem, to_error
from memoryd.system.spool import Spool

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


class Exchange(Generic[R]):
    def __init__(self, call: Call[R], terms: RetryPolicy) -> None:
        self._call = call
        self._terms = terms
        self._soft = terms.fail_soft and call.fallback is not None
        # An agent that can do without memory should not wait through the retries on every call.
        self._tries_left = 0 if call.upload or (self._soft and terms.in_outage) else terms.retries
        self._pause = _FIRST_PAUSE
        self._asked_to_wait = 0.0
        # One key for all the tries is what makes a write safe to repeat.
        self._key = call.idempotency_key
        if self._key is None and call.writes and self._tries_left:
            self._key = str(uuid.uuid4())
        if self._key is not None and not (self._key.isascii() and self._key.isprintable() and self._key.strip()):
            raise InvalidInputError.at("Idempotency-Key", "must be printable ASCII")

    @property
    def needless(self) -> bool:
        return self._soft and self._call.pointless

    def request(self) -> dict[str, Any]:
        call = self._call
        headers = {"Idempotency-Key": self._key.strip()} if self._key else {}
        return {
            "method": call.method,
            "url": call.path,
            "params": call.params(),
            "headers": headers | ({"Content-Type": "application/json"} if call.body else {}),
            "content": call.upload() if call.upload else call.body and call.body.model_dump_json(exclude_unset=True),
            "timeout": httpx.Timeout(None, connect=self._terms.timeout) if call.slow else self._terms.timeout,
        }

    def download(self, response: httpx.Response) -> IO[bytes] | None:
        """A file to copy the reply into, if the reply is one."""
        if self._call.reply is not IO or not response.is_success:
            return None
        if not response.headers.get("content-type", "").startswith(_EXPORT_TYPES):
            raise self._not_ours(response)
        return Spool()

    def result(self, response: httpx.Response, download: IO[bytes] | None) -> R:
        if not response.is_success:
            wait = response.headers.get("retry-after", "")
            self._asked_to_wait = int(wait) if wait.isdecimal() else 0
            raise self._refusal(response)
        self._terms.in_outage = False
        if download is not None:
            download.seek(0)
            return cast(R, download)
        result = cast(R, self._parse(cast(type[BaseModel], self._call.reply), response))
        return self._call.then(result) if self._call.then else result

    def pause_after(self, error: MemorydError | httpx.HTTPError) -> float | None:
        """How long to wait before the next try. None to settle for the fallback; raises if there is none."""
        failure = error if isinstance(error, MemorydError) else self._unreachable(str(error) or type(error).__name__)
        if isinstance(failure, UnavailableError) and self._tries_left:
            self._tries_left -= 1
            self._pause *= 2
            return min(max(random.uniform(self._pause / 4, self._pause / 2), self._asked_to_wait), _LONGEST_PAUSE)
        if not (self._soft and type(failure) in (UnavailableError, StorageError, MemorydError)):
            raise failure from (None if failure is error else error)
        self._terms.in_outage = True
        log.warning("Going on without memory (%s %s): %s", self._call.method, self._call.path, failure.detail)
        return None

    @property
    def fallback(self) -> R:
        return cast(R, self._call.fallback)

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
        detail = f"No complete answer from {self._terms.url}: {cause}. Check that memoryd is running there."
        return UnavailableError(detail, code="unreachable")

    def _not_ours(self, response: httpx.Response) -> MemorydError:
        return MemorydError(
            f"{self._terms.url} does not answer like memoryd (HTTP {response.status_code}). "
            "Check the address, and any proxy in front of it.",
            code="bad_reply",
        )
