"""These need no server."""

import sys

import pytest

from memoryd import ConfigError
from memoryd.store.postgres.connections import read_url


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://kim:hunter2@hunter3@db/memory",
        "postgresql://kim:12/hunter2@db/memory",
        "postgresql://kim:12/hunter?2@db/memory",
        "postgresql://kim:hunter%zz@db/memory",
        "postgresql://kim:hunter%ff@db/memory",
        "postgresql://kim:hunter2/memory",
        "postgresql://kim:hunter2@[::1/memory",
        "postgresql://db/memory?pasword=hunter2",
        "postgresql://db?password=p@hunter2",
        "mysql://kim:hunter2@db/memory",
    ],
)
def test_a_bad_url_is_one_line_without_the_password(open_memory, url):
    with pytest.raises(ConfigError, match="postgresql://user:password@host") as refusal:
        open_memory(database_url=url)
    assert "hunter" not in refusal.value.detail
    assert "\n" not in refusal.value.detail
    assert refusal.value.__cause__ is None


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg"])
def test_a_url_keeps_its_own_parameters_and_is_named_without_the_password(scheme):
    name, parameters = read_url(f"{scheme}://kim:p%40ss@db:6432/memory?connect_timeout=9&application_name=a%40b")
    assert name == "PostgreSQL at db:6432/memory"
    assert (parameters["password"], parameters["connect_timeout"]) == ("p@ss", "9")


def test_a_missing_extra_is_named(open_memory, monkeypatch):
    monkeypatch.delitem(sys.modules, "memoryd.store.postgres.engine", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ConfigError, match="its `postgres` extra"):
        open_memory(database_url="postgresql://kim:hunter2@db/memory")
