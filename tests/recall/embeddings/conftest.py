import json
import re
import select
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

TOPICS = ("car automobile", "dog puppy", "rain storm")


class Endpoint(ThreadingHTTPServer):
    """An embeddings endpoint on loopback. Words of one topic share a direction."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1#tiny"
        self.padding = 0
        self.status = 200
        self.refuses = lambda texts: False
        self.refusal = 400
        self.headers = {}
        self.hang_ups = 0
        self.answering = threading.Event()
        self.answering.set()
        self.requests = []

    def vector(self, text):
        words = re.findall(r"\w+", text.lower())
        return [0] * self.padding + [sum(word in topic.split() for word in words) for topic in TOPICS]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], request))
        while not self.server.answering.wait(0.01):
            if select.select([self.connection], [], [], 0)[0]:  # Ollama then gives up loading the model
                self.server.hang_ups += 1
                return
        data = [{"index": index, "embedding": self.server.vector(text)} for index, text in enumerate(request["input"])]
        self.send_response(self.server.refusal if self.server.refuses(request["input"]) else self.server.status)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setenv("MEMORY_EMBEDDING_WAIT_SECONDS", "30")  # or a busy machine would lose matches
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
