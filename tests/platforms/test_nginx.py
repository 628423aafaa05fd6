"""deploy/nginx.conf, before a real server. `make test-platforms` brings an nginx."""

import re
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.processes import eventually

CONFIG = Path(__file__).parents[2] / "deploy/nginx.conf"

pytestmark = [pytest.mark.sqlite, pytest.mark.skipif(not shutil.which("nginx"), reason="needs nginx on the PATH")]


@pytest.fixture
def proxy(start_server, tmp_path):
    server = start_server()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    site = re.sub(r"resolver .*", "", CONFIG.read_text(encoding="utf-8"))
    site = site.replace("replica:8750 resolve", server.url.removeprefix("http://"))
    site, listeners = re.subn(r"listen \d+", f"listen 127.0.0.1:{port}", site)
    assert (listeners, "resolve;" in site) == (1, False)
    folders = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    alone = "daemon off; master_process off; user daemon; pid nginx.pid;"
    whole = f"{alone} events {{}} http {{ access_log off; {folders}\n{site} }}"
    (tmp_path / "nginx.conf").write_text(whole, encoding="utf-8")

    def listening():
        assert nginx.poll() is None
        return (tmp_path / "nginx.pid").exists()

    with subprocess.Popen(["nginx", "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(listening)
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http:
                yield http
        finally:
            nginx.terminate()


def test_the_proxy_passes_every_url_that_memoryd_takes(proxy):
    tag = "x" * 600
    proxy.post("/v1/records", json={"content": "The cart", "tags": [tag]}).raise_for_status()
    for times in (15, 90):  # 9 KB and 55 KB
        reply = proxy.get("/v1/records", params={"tags": [tag] * times})
        assert [record["content"] for record in reply.raise_for_status().json()["records"]] == ["The cart"]
    assert proxy.get("/health?cb=1").json()["status"] == "ok"
