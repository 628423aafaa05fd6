"""The short way to the busiest routes must be indistinguishable from FastAPI's."""

import json
from itertools import count
from types import SimpleNamespace

from fastapi.testclient import TestClient

from memoryd.api import fast_path
from memoryd.api.app import create_app
from memoryd.verbs import VERBS
from tests.api.spec import JSON_OPERATIONS

PATHS = ("/v1/records", "/v1/records/batch", "/v1/lookup", "/v1/context", "/v1/sessions")
SHORTENED = [one for one in JSON_OPERATIONS if one.method == "POST" and one.path in PATHS]
HEADERS = [
    {"Idempotency-Key": "one"},
    {"Idempotency-Key": ""},
    {"Idempotency-Key": "k" * 256},
    {"Content-Type": "application/json; charset=utf-8"},
    {"Content-Type": "text/plain"},
]


def bodies(example):
    changes = [{}, {"user": None}, {"user": "bob"}, {"project": "\ud800"}, {"tags": float("nan")}, {"unknown": 1}]
    yield from (json.dumps(example | change).encode() for change in changes)
    yield from (json.dumps(example).encode(encoding) for encoding in ("utf-8-sig", "utf-16"))
    yield from (b"", b" ", b"null", b"{}", b"[]", b'"x"', b"0", b"{", b"\xff", b"[" * 5_000, b"9" * 5_000)


def replies(open_memory, folder):
    ids = count()
    memory = open_memory(state_dir=folder, api_key="admin", new_id=lambda *_: f"id-{next(ids):04}")
    rights = [{"user": "ann"}, {"user": "ann", "project": "shop"}, {"user": "ann", "read_only": True}]
    keys = ["admin", "wrong", *(memory.keys.create(**one).key for one in [*rights, {"all_users": True}])]
    with TestClient(create_app(memory), base_url="http://localhost", headers={"X-Request-ID": "same"}) as http:
        for operation in SHORTENED:
            attempts = [{"content": body} for body in bodies(operation.json_example)]
            attempts += [{"headers": headers} for headers in HEADERS] + [{"params": {"user": "ann"}}]
            for key in keys:
                http.headers["Authorization"] = f"Bearer {key}"
                for attempt in attempts if key == keys[2] else attempts[:3]:
                    reply = operation.send(http, **attempt)
                    yield operation.path, reply.status_code, dict(reply.headers), reply.text


def test_both_ways_give_the_same_replies_and_refusals(open_memory, tmp_path, monkeypatch):
    assert len(SHORTENED) == sum(verb.rules.busy for verb in VERBS.values())
    short = list(replies(open_memory, tmp_path / "short"))

    validated = []

    def nothing_is_well_formed(body):
        validated.append(body)
        raise ValueError

    monkeypatch.setattr(fast_path, "json", SimpleNamespace(loads=nothing_is_well_formed))
    assert list(replies(open_memory, tmp_path / "long")) == short
    assert validated
    assert {status for _, status, _, _ in short} == {200, 201, 401, 403, 422}
