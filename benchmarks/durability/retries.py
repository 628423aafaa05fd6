"""Send writes, never read the replies, kill the server, and send them again under the same idempotency keys."""

import json
import random
import select
import socket
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from typing import Any, NamedTuple

import httpx

from benchmarks.durability.children import PATIENCE_SECONDS, server
from benchmarks.durability.stores import assert_consistent
from memoryd.config import Settings


class Write(NamedTuple):
    method: str
    path: str
    body: dict[str, Any]


def _writes(http: httpx.Client, project: str) -> list[Write]:
    """Without its key, each would have a second effect or be refused the second time."""
    said = {"project": project, "kind": "message", "content": "yes"}
    edited, deleted = (http.post("/v1/records", json=said).json()["id"] for _ in range(2))
    task = http.post("/v1/tasks", json={"project": project, "title": "to claim"}).json()["id"]
    session = http.post("/v1/sessions", json={"project": project}).json()["session_id"]
    return [
        Write("POST", "/v1/records", said),
        Write("POST", "/v1/records/batch", {"records": [said, said]}),
        Write("PUT", "/v1/records", said | {"key": "once", "expected_version": 0}),
        Write("PATCH", f"/v1/records/{edited}", {"content": "no", "expected_version": 1}),
        Write("DELETE", f"/v1/records/{deleted}", {}),
        Write("POST", "/v1/tasks", {"project": project, "title": "new"}),
        Write("POST", f"/v1/tasks/{task}/claim", {"assignee": "ann"}),
        Write("POST", "/v1/sessions", {"project": project}),
        Write("POST", f"/v1/sessions/{session}/iterations", {"summary": "a step"}),
    ]


def _send_unheard(url: httpx.URL, write: Write, key: str) -> socket.socket:
    body = json.dumps(write.body)
    line = socket.create_connection((url.host, url.port))
    line.sendall(
        f"{write.method} {write.path} HTTP/1.1\r\nHost: localhost\r\nIdempotency-Key: {key}\r\n"
        f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    )
    return line


def _outcome(http: httpx.Client, project: str) -> Counter[tuple[str, int]]:
    lines = map(json.loads, http.get("/v1/export", params={"project": project}).raise_for_status().iter_lines())
    return Counter((line["kind"], line["version"]) for line in lines)


def run(new_store: Callable[[], AbstractContextManager[Settings]], *, count: int, seed: int) -> Counter[str]:
    """The first kill waits for every reply. Later ones wait for only some, so that other writes are cut anywhere."""
    chance, tally = random.Random(seed), Counter[str]()
    writes: list[Write] = []
    with new_store() as settings:
        for lap in range(count + 1):
            with (
                ExitStack() as lines,
                server(settings) as (_, url),
                httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False) as http,
            ):
                retried = writes if lap else _writes(http, "0")
                for number, write in enumerate(retried):
                    key = {"Idempotency-Key": f"{lap}.{number}"}
                    http.request(write.method, write.path, json=write.body, headers=key).raise_for_status()
                if not lap:
                    undisturbed = _outcome(http, "0")
                assert _outcome(http, str(lap)) == undisturbed
                if lap < count:
                    writes = _writes(http, str(lap + 1))
                    sent = [
                        lines.enter_context(_send_unheard(http.base_url, write, f"{lap + 1}.{number}"))
                        for number, write in enumerate(writes)
                    ]
                    for line in chance.sample(sent, chance.randrange(3) if lap else len(sent)):
                        assert select.select([line], [], [], PATIENCE_SECONDS)[0]
                    answered = len(select.select(sent, [], [], 0)[0])
                    tally.update({"restarts": 1, "replies dropped": answered, "writes cut off": len(sent) - answered})
        assert_consistent(settings)
    return tally
