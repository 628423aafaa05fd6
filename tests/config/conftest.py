from textwrap import dedent

import pytest


@pytest.fixture
def write_config(tmp_path, monkeypatch):
    """Writes a file and names it in MEMORY_CONFIG. Text is dedented; bytes are written as they are."""

    def write(content):
        path = tmp_path / "config" / "memory.yml"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())
        monkeypatch.setenv("MEMORY_CONFIG", str(path))
        return path

    monkeypatch.delenv("MEMORY_STATE_DIR")
    return write
