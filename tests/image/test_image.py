"""The image, built and run. One with the `semantic` extra serves every test, since a build takes minutes."""

import os
import shutil
import socket
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import pytest

from tests.image.engines import chosen_engine, flags, output_of
from tests.processes import eventually

pytestmark = pytest.mark.image

ROOT = Path(__file__).parents[2]
EXTRAS = "semantic"
NOTE = {"content": "My puppy needs a walk every morning"}


class Served(NamedTuple):
    http: httpx.Client
    execute: Any


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    engine = chosen_engine()(tmp_path_factory.mktemp("engine"))
    with engine.cleanup:
        yield engine


@pytest.fixture(scope="module")
def source(engine):
    return shutil.copytree(ROOT, engine.folder / "source", ignore=shutil.ignore_patterns(".git", ".venv", "build"))


@pytest.fixture(scope="module")
def image(engine, source):
    return engine.build(source, EXTRAS)


@pytest.fixture
def start(engine, image):
    """Starts a new container with the image's own command, on this test's volume."""
    volume = engine.volume(image)

    def container(port, variables, mounts):
        options = [*flags("--env", variables, "="), *flags("--volume", {volume: "/data", **mounts}, ":")]
        return engine.container(image, [*engine.config(image)["Cmd"], "--port", port], options, port)

    return container


@pytest.fixture
def serve(start):
    @contextmanager
    def serving(mounts=None, **variables):
        port = free_port()
        with (
            start(port, variables, mounts or {}) as (process, execute),
            httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60, trust_env=False) as http,
        ):

            def is_up():
                assert process.poll() is None, process.communicate()
                with suppress(httpx.TransportError):
                    return http.get("/health").is_success

            eventually(is_up, seconds=120)
            yield Served(http, execute)

    return serving


@pytest.fixture
def key_file(tmp_path):
    (path := tmp_path / "key").write_text("from-a-file\n")
    path.chmod(0o644)
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def found(http, query, key):
    reply = http.post("/v1/lookup", json={"query": query}, headers=bearer(key)).raise_for_status()
    return [match["content"] for match in reply.json()["results"]]


def test_it_serves_as_user_10001_and_a_new_container_finds_the_records_and_the_key(serve):
    with serve() as (http, execute):
        assert http.get("/v1/stats").status_code == 401
        key = execute("cat", "/data/api_key")
        http.post("/v1/records", json=NOTE, headers=bearer(key)).raise_for_status()
        assert execute("python", "-c", "import os; print(*os.stat('/data/memory.db')[4:6])") == "10001 10001"
        assert NOTE["content"] in execute("memoryd", "lookup", "puppy")
    with serve() as (http, _):
        assert found(http, "puppy", key) == [NOTE["content"]]


def test_health_answers_the_images_own_check_and_a_probe_under_any_name(serve, engine, image):
    with serve() as (http, execute):
        check = [part.replace("8750", str(http.base_url.port)) for part in engine.config(image)["Healthcheck"]["Test"]]
        execute(*check[1:])
        foreign = {"Host": "memoryd.cluster.example"}
        assert http.get("/health", headers=foreign).json()["status"] == "ok"
        assert http.get("/v1/stats", headers=foreign).status_code == 403


def test_the_key_comes_from_a_mounted_file_and_an_empty_one_stops_the_server(serve, start, key_file):
    mounts, variables = {key_file: "/run/secrets/api_key:ro"}, {"MEMORY_API_KEY_FILE": "/run/secrets/api_key"}
    with serve(mounts, **variables) as (http, _):
        assert http.get("/v1/stats").status_code == 401
        assert http.get("/v1/stats", headers=bearer("from-a-file")).status_code == 200
    key_file.write_text("")
    with start(free_port(), variables, mounts) as (process, _):
        assert "/run/secrets/api_key is empty" in process.communicate(timeout=120)[1]
        assert process.returncode != 0


def test_the_model_is_downloaded_to_the_volume_and_serves_a_new_container_offline(serve):
    settings = {"MEMORY_API_KEY": "key", "MEMORY_EMBEDDING_MODEL": "Xenova/all-MiniLM-L6-v2"}
    hub = {name: value for name, value in os.environ.items() if name.startswith("HF_HUB_")}
    with serve(**settings, **hub) as (http, _):
        http.post("/v1/records", json=NOTE, headers=bearer("key")).raise_for_status()
        assert eventually(lambda: found(http, "dog exercise", "key"), seconds=300) == [NOTE["content"]]
    with serve(**settings, HF_HUB_OFFLINE="1") as (http, _):
        assert eventually(lambda: found(http, "dog exercise", "key"), seconds=60) == [NOTE["content"]]


def test_an_edit_to_the_source_does_not_install_the_dependencies_again(engine, source, image):
    def look_into(image):
        script = "import os, memoryd, yaml; print(os.stat(yaml.__file__).st_mtime, 'EDITED' in vars(memoryd))"
        with engine.container(image, ["python", "-c", script], []) as (process, _):
            return output_of(process).split()

    with (source / "app/memoryd/__init__.py").open("a") as file:
        file.write("EDITED = True\n")
    installed_at, is_edited = look_into(image)
    assert is_edited == "False"
    assert look_into(engine.build(source, EXTRAS)) == [installed_at, "True"]
