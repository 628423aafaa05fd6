"""A server that others can reach. Its socket is really on loopback, and only taken to be public."""

import signal
import stat
import sys

import pytest
from fastapi.testclient import TestClient

from memoryd import ConfigError
from memoryd.api import server
from memoryd.api.guard import is_loopback
from memoryd.config import load_settings
from memoryd.config.discovery import running_server


@pytest.fixture
def serve_publicly(monkeypatch, state_dir):
    """Starts and stops a server, and returns the key that it told commands to use."""

    def start(**settings):
        keys = []

        def run(app, _):
            keys.append(running_server(state_dir).api_key)
            http = TestClient(app, base_url="http://localhost")
            assert http.get("/v1/stats").status_code == 401
            assert http.get("/v1/stats", headers={"Authorization": f"Bearer {keys[0]}"}).status_code == 200
            if sys.platform != "win32":
                assert stat.S_IMODE((state_dir / "server.json").stat().st_mode) == 0o600

        monkeypatch.setattr(server, "run", run)
        server.serve(load_settings(**settings), host="127.0.0.1", port=0)
        return keys[0]

    monkeypatch.setattr(server, "is_loopback", lambda host: False)
    handler = signal.getsignal(signal.SIGTERM)
    yield start
    signal.signal(signal.SIGTERM, handler)


def test_the_addresses_that_others_can_reach_are_not_loopback():
    assert not any(map(is_loopback, ["0.0.0.0", "::", "192.0.2.1", "memoryd", ""]))


def test_a_key_is_made_saved_for_its_owner_and_printed_once(serve_publicly, state_dir, capsys):
    key = serve_publicly()
    assert len(key) >= 32
    assert capsys.readouterr().err.count(key) == 1
    assert (state_dir / "api_key").read_text() == f"{key}\n"
    if sys.platform != "win32":
        assert stat.S_IMODE((state_dir / "api_key").stat().st_mode) == 0o600

    assert serve_publicly() == key
    second_start = capsys.readouterr().err
    assert key not in second_start
    assert str(state_dir / "api_key") in second_start


def test_a_configured_key_is_used_and_never_printed(serve_publicly, state_dir, capsys):
    assert serve_publicly(api_key="chosen-key") == "chosen-key"
    assert "chosen-key" not in capsys.readouterr().err
    assert not (state_dir / "api_key").exists()


def test_an_emptied_key_file_gets_a_new_key_and_a_garbled_one_stops_the_server(serve_publicly, state_dir):
    state_dir.mkdir()
    (state_dir / "api_key").write_text("\n")
    assert len(serve_publicly()) >= 32
    (state_dir / "api_key").write_bytes("key".encode("utf-16"))
    with pytest.raises(ConfigError, match="Delete it"):
        serve_publicly()
