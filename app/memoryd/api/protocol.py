"""uvicorn's HTTP protocol, which by itself keeps a request's headers in memory however long they go on."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from memoryd.schemas.problems import MEDIA_TYPE, problem

MAX_HEAD_BYTES = 128 * 2**10


class BoundedHeads(HttpToolsProtocol):
    _unfinished = 0

    def data_received(self, data: bytes) -> None:
        self._unfinished += len(data)
        super().data_received(data)
        if self._unfinished > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"The URL and headers are over {MAX_HEAD_BYTES // 2**10} KB.")

    def send_400_response(self, msg: str) -> None:
        """uvicorn's own is plain text."""
        detail = f"{msg} Send well-formed HTTP with a URL under 64 KB; POST /v1/lookup takes longer filters."
        body = problem(400, "bad_request", detail).model_dump_json().encode()
        head = f"HTTP/1.1 400 Bad Request\r\ncontent-type: {MEDIA_TYPE}\r\ncontent-length: {len(body)}\r\n"
        self.transport.write(head.encode() + b"connection: close\r\n\r\n" + body)
        self.transport.close()

    def on_headers_complete(self) -> None:
        self._unfinished = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unfinished = 0
        super().on_body(body)
