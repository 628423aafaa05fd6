"""An embedding model behind an OpenAI-compatible endpoint."""

from collections.abc import Sequence
from urllib.parse import unquote

import httpx
import numpy as np

from memoryd.errors import UnavailableError
from memoryd.recall.embeddings.models import RefusedError, Vectors, failure, unit_vectors
from memoryd.system.loopback import is_loopback

# How servers say that a text or a batch is too long for the model. llama.cpp's says 500.
_REFUSALS = (400, 413, 422, 500)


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

    def embed(self, texts: Sequence[str], *, patience: float) -> Vectors:
        try:
            response = self._http.post(self._url, json={**self._model, "input": list(texts)}, timeout=patience)
        except httpx.HTTPError as error:
            raise failure(f"{self.name} did not answer ({type(error).__name__}).") from error
        if not response.is_success:  # the body is not quoted: it may echo memory text
            detail = f"{self.name} answered {response.status_code}. Check the model's name and embedding_api_key."
            raise (RefusedError if response.status_code in _REFUSALS else UnavailableError)(
                detail, code="embedding_failed"
            )
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            return unit_vectors(np.array([item["embedding"] for item in items], dtype=np.float32), count=len(texts))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise failure(f"{self.name} did not answer with embeddings in the OpenAI format.") from error
