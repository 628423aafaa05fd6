import sys
from subprocess import CompletedProcess

import pytest

from memoryd.cli import main


@pytest.fixture(autouse=True)
def _outside_any_project(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `memoryd` in this process, which spares each call a second of imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["memoryd", *map(str, arguments)])
        monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it
        with pytest.raises(SystemExit) as ended:
            main()
        return CompletedProcess(arguments, ended.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write_file(tmp_path):
    def write(name, *lines):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        return path

    return write
