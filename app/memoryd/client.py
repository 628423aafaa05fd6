"""The HTTP client that commands use when a server is running. Its methods match `Memory`'s."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import httpx
from pydantic import ValidationError

from memoryd.errors import MemorydError, UnavailableError
from memoryd.schemas.base import Reply
from memoryd.schemas.problems import Problem, to_error
from memoryd.schemas.queries import Extent
from memoryd.schemas.reports import CompactResult, Health, Projects, Stats
from memoryd.schemas.transfer import Export, Import, ImportReport

R = TypeVar("R", bound=Reply)

# Import, export and compaction take as long as the data needs.
_PATIENT = httpx.Timeout(None, connect=5)


class Client:
    def __init__(self, url: str, *, api_key: str | None = None) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        self.url = httpx.URL(url).copy_with(userinfo=b"")
        # A proxy named in the environment must not see traffic to this machine.
        local = self.url.host in ("localhost", "127.0.0.1", "::1")
        self._http = httpx.Client(base_url=url, headers=headers, timeout=30, trust_env=not local)

    def compact(self) -> CompactResult:
        return self._call(CompactResult, "POST", "/v1/compact", timeout=_PATIENT)

    def export(self, **fields: Any) -> IO[bytes]:
        params = Export.parse(fields).model_dump(exclude_none=True)
        spool = tempfile.SpooledTemporaryFile(max_size=2**20)  # noqa: SIM115 - handed to the caller
        with (
            self._reaching(),
            self._http.stream("GET", "/v1/export", params=params, timeout=_PATIENT) as response,
        ):
            self._check(response)
            if not response.headers.get("content-type", "").startswith("application/jsonl"):
                raise self._not_ours(response)
            for block in response.iter_bytes():
                spool.write(block)
        spool.seek(0)
        return spool

    def import_(self, source: IO[bytes], /, **fields: Any) -> ImportReport:
        params = Import.parse(fields).model_dump(exclude_none=True)
        blocks = iter(lambda: source.read(2**16), b"")
        return self._call(ImportReport, "POST", "/v1/import", params=params, content=blocks, timeout=_PATIENT)

    def stats(self, **fields: Any) -> Stats:
        return self._call(Stats, "GET", "/v1/stats", params=Extent.parse(fields).model_dump(exclude_none=True))

    def projects(self, **fields: Any) -> Projects:
        return self._call(Projects, "GET", "/v1/projects", params=Extent.parse(fields).model_dump(exclude_none=True))

    def health(self) -> Health:
        return self._call(Health, "GET", "/health")

    def close(self) -> None:
        self._http.close()

    def _call(self, reply: type[R], method: str, path: str, **options: Any) -> R:
        with self._reaching():
            response = self._http.request(method, path, **options)
            self._check(response)
            return self._parse(reply, response)

    def _check(self, response: httpx.Response) -> None:
        if not response.is_success:
            raise to_error(self._parse(Problem, response))

    def _parse(self, reply: type[R], response: httpx.Response) -> R:
        try:
            return reply.model_validate_json(response.read())
        except ValidationError as error:
            raise self._not_ours(response) from error

    def _not_ours(self, response: httpx.Response) -> MemorydError:
        return MemorydError(
            f"{self.url} does not answer like memoryd (HTTP {response.status_code}). "
            "Check the address, and any proxy in front of it.",
            code="bad_reply",
        )

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            raise UnavailableError(
                f"No complete answer from {self.url}: {error}. Check that memoryd is running there.",
                code="unreachable",
            ) from error
