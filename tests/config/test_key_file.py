import httpx
import pytest

from memoryd import Client, ConfigError, Memory
from memoryd.config import Settings, load_settings
from memoryd.config.loading import with_overrides
from memoryd.config.quick import quick_settings
from tests.processes import run_command, running_server


def sent_by_a_client():
    def echo(request):
        key = request.headers["authorization"].removeprefix("Bearer ")
        return httpx.Response(200, json={"status": "ok", "version": key, "enabled": True, "problems": []})

    with Client(transport=httpx.MockTransport(echo)) as client:
        return client.health().version


READERS = {
    "server": lambda: load_settings().api_key.get_secret_value(),
    "settings": lambda: Settings().api_key.get_secret_value(),
    "hook": lambda: quick_settings().api_key,
    "client": sent_by_a_client,
}
each_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


@pytest.fixture
def key_file(tmp_path, monkeypatch):
    (path := tmp_path / "key").write_text("from-file\n")
    monkeypatch.setenv("MEMORY_API_KEY_FILE", str(path))
    return path


@each_reader
@pytest.mark.parametrize("content", [b"s3cret", b"s3cret\n", b"\xef\xbb\xbfs3cret\r\n", b"\n s3cret \n\n"])
def test_the_key_is_read_without_the_space_around_it(key_file, read, content):
    key_file.write_bytes(content)
    assert read() == "s3cret"


@each_reader
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read"),
        (b"", "is empty"),
        (b" \r\n", "is empty"),
        (b"s3cret\nother\n", "one line"),
        ("s3cret".encode("utf-16"), "UTF-8"),
        pytest.param(b"s3cret" * 1000, "up to 4096", id="long"),
    ],
)
def test_a_file_with_no_usable_key_is_refused_without_showing_it(key_file, read, content, cause):
    key_file.unlink()
    if content is not None:
        key_file.write_bytes(content)
    with pytest.raises(ConfigError, match=cause) as refused:
        read()
    assert str(key_file) in str(refused.value)
    assert "s3cret" not in str(refused.value)


@pytest.mark.parametrize("reader", ["server", "hook", "client"])
def test_a_key_and_a_file_from_one_source_are_refused(key_file, monkeypatch, reader):
    monkeypatch.setenv("MEMORY_API_KEY", "given")
    with pytest.raises(ConfigError, match=r"MEMORY_API_KEY.* is set together with"):
        READERS[reader]()


@pytest.mark.parametrize("reader", ["server", "hook"])
def test_a_later_source_overrides_the_key_in_either_form(write_config, key_file, monkeypatch, reader):
    write_config("memory: {api_key: in-yaml}")
    assert READERS[reader]() == "from-file"
    monkeypatch.delenv("MEMORY_API_KEY_FILE")
    write_config("memory: {api_key_file: beside}").with_name("beside").write_text("beside-the-yaml")
    assert READERS[reader]() == "beside-the-yaml"
    monkeypatch.setenv("MEMORY_API_KEY", "given")
    assert READERS[reader]() == "given"


def test_the_file_is_read_once_and_a_keyword_overrides_it(key_file):
    settings = load_settings()
    key_file.unlink()
    assert with_overrides(settings, {"max_matches": 5}).api_key.get_secret_value() == "from-file"
    with Memory(settings, api_key=None) as memory:  # as the background server opens it
        assert memory.settings.api_key is None


def test_a_server_and_a_command_share_a_key_file(key_file, tmp_path):
    with running_server(state_dir=tmp_path / "served") as server:
        assert server.http.get("/v1/stats").status_code == 401
        assert run_command("add", "Deploys are on Tuesdays", url=server.url).returncode == 0
        assert server.http.get("/v1/stats", headers={"Authorization": "Bearer from-file"}).json()["records"] == 1


def test_a_server_does_not_start_on_an_empty_key_file(key_file):
    key_file.write_text("")
    ended = run_command("serve", "--port", "0")
    assert ended.returncode != 0
    assert f"{key_file} is empty" in ended.stderr
