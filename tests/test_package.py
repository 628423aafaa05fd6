import subprocess
import sys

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
