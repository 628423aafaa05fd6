import pytest

from memoryd import Client


def pytest_ignore_collect(collection_path, config):
    """These files import the frameworks. Unless they are asked for, that is slow or fails; if they are, none skips."""
    return None if "adapters" in config.option.markexpr.replace("not adapters", "") else True


@pytest.fixture(params=["Memory", "Client"])
def backend(request, migrated):
    if request.param == "Memory":
        yield request.getfixturevalue("memory")
    else:
        with Client(request.getfixturevalue("start_server")().url) as client:
            yield client


@pytest.fixture
def before_next(monkeypatch):
    """Lets another writer in, once, just before the next call of a verb."""

    def arrange(backend, verb, other_writer):
        real = getattr(backend, verb)

        def interrupted(*arguments, **fields):
            monkeypatch.setattr(backend, verb, real)
            other_writer()
            return real(*arguments, **fields)

        monkeypatch.setattr(backend, verb, interrupted)

    return arrange
