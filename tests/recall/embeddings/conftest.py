import json
import re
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
        self.server.answering.wait()
        data = [{"index": index, "embedding": self.server.vector(text)} for index, text in enumerate(request["input"])]
        self.send_response(400 if self.server.refuses(request["input"]) else self.server.status)
        self.end_headers()
        self.wfile.write(json.dumps({"data": data[::-1]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.answering.set()
        server.shutdown()
