"""An embedding model behind an OpenAI-compatible endpoint."""

import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import unquote

import httpx
import numpy as np

from memoryd.errors import UnavailableError
from memoryd.recall.embeddings.models import (
    USUAL_TOKENS,
    BusyError,
    RefusedError,
    SlowError,
    Vectors,
    failure,
    unit_vectors,
)
from memoryd.system.loopback import is_loopback

# How servers say that a text or a batch is too long for the model. llama.cpp's says 500.
_REFUSALS = (400, 413, 422, 500)
# How they, or a proxy on the way, say that it took too long. 524 is Cloudflare's.
_TIMEOUTS = (408, 504, 524)
_CONNECT_SECONDS = 5.0
# An English model spells other scripts out, a token to a letter.
_TOKEN = re.compile(r"[A-Za-z]{1,6}|\S")


class Endpoint:
    """`http://localhost:11434/v1#nomic-embed-text`: the address, and after the # the model to ask for."""

    def __init__(self, setting: str, api_key: str | None) -> None:
        address, _, model = setting.partition("#")
        url = httpx.URL(address)
        path = url.path.rstrip("/").removesuffix("/embeddings") or ("" if "embeddings" in url.path else "/v1")
        self._url = url.copy_with(path=f"{path}/embeddings")
        self._model = {"model": unquote(model)} if model else {}
        self.name = f"{self._url.copy_with(userinfo=b'', query=None)}#{model}"
        self._http = httpx.Client(
            headers={"Authorization": f"Bearer {api_key}"} if api_key else {},
            trust_env=not is_loopback(url.host),
        )

    def fits(self, text: str) -> bool:
        """A guess that errs toward short: the protocol tells neither a model's tokens nor its limit."""
        return len(_TOKEN.findall(text)) + 2 <= USUAL_TOKENS

    def embed(self, texts: Sequence[str], *, patience: float, is_query: bool = False) -> Vectors:
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS)
        try:
            response = self._http.post(self._url, json={**self._model, "input": list(texts)}, timeout=timeout)
        except (httpx.ReadTimeout, httpx.WriteTimeout) as error:
            raise SlowError(f"{self.name} did not answer in {patience:g} seconds.") from error
        except httpx.HTTPError as error:
            raise failure(f"{self.name} did not answer ({type(error).__name__}).") from error
        if not response.is_success:
            raise self._error_for(response)
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            return unit_vectors(np.array([item["embedding"] for item in items], dtype=np.float32), count=len(texts))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise failure(f"{self.name} did not answer with embeddings in the OpenAI format.") from error

    def _error_for(self, response: httpx.Response) -> UnavailableError:
        answered = f"{self.name} answered {response.status_code}."  # the body is not quoted: it may echo memory text
        asked = _seconds_to_wait(response.headers.get("Retry-After", ""))
        if response.status_code == 429 or (response.status_code == 503 and asked):
            return BusyError(f"{answered} It is busy, or its rate limit or quota is used up.", seconds=asked)
        if response.status_code in _TIMEOUTS:
            return SlowError(f"{answered} The request took too long.")
        detail = f"{answered} Check the model's name and embedding_api_key."
        return RefusedError(detail) if response.status_code in _REFUSALS else failure(detail)


def _seconds_to_wait(retry_after: str) -> float:
    """The header holds a number of seconds, or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(retry_after)
        return max(0.0, mktime_tz(date) - time.time() if date else float(retry_after))
    return 0.0
