import subprocess
import sys
import tomllib
from importlib import import_module
from itertools import chain
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import memoryd


def test_the_public_names_are_exactly_these():
    assert memoryd.__all__ == [
        "AsyncClient",
        "Client",
        "ConfigError",
        "ConflictError",
        "InvalidInputError",
        "Memory",
        "MemorydError",
        "NotFoundError",
        "Record",
        "StorageError",
        "UnavailableError",
    ]
    assert [getattr(memoryd, name).__name__ for name in memoryd.__all__] == memoryd.__all__
    assert not hasattr(memoryd, "Store")


def test_every_public_error_shares_one_base():
    errors = [getattr(memoryd, name) for name in memoryd.__all__ if name.endswith("Error")]
    assert all(issubclass(error, memoryd.MemorydError) for error in errors)


def test_the_client_does_not_load_the_server():
    code = "import sys, memoryd.client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {"sqlmodel", "sqlalchemy", "fastapi", "numpy"}


@pytest.mark.parametrize(
    ("extra", "package"), [("langgraph", "langgraph"), ("openai-agents", "agents"), ("anthropic", "anthropic")]
)
def test_an_adapter_without_its_framework_names_the_extra(extra, package, monkeypatch):
    adapter = f"memoryd.adapters.{extra.replace('-', '_')}"
    for name in [name for name in sys.modules if name == adapter or name.startswith(f"{package}.")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=rf'pip install "memoryd\[{extra}\]"'):
        import_module(adapter)


def test_what_we_build_on_has_an_upper_bound_that_admits_the_pinned_version():
    """`pipx install .` reads no constraints, and takes the newest of whatever has no bound."""
    root = Path(__file__).parents[1]
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = (needs for extra, needs in project["optional-dependencies"].items() if extra != "dev")
    listed = chain(project["dependencies"], *extras)
    allowed = {canonicalize_name(one.name): one.specifier for one in map(Requirement, listed)}
    pins = [
        Requirement(line) for line in (root / "constraints.txt").read_text(encoding="utf-8").split("\n") if "==" in line
    ]

    for pin in pins:
        [exact] = pin.specifier
        assert allowed.get(canonicalize_name(pin.name), pin.specifier).contains(exact.version), pin
    for name in ("fastapi", "httpx", "mcp", "psycopg", "pydantic", "sqlalchemy", "starlette", "typer", "uvicorn"):
        assert "<" in {one.operator for one in allowed[name]}, name
