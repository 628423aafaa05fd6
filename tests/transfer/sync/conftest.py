import pytest

from tests.transfer.sync.people import Person


@pytest.fixture
def person(open_memory, tmp_path):
    return lambda name, **settings: Person(name, open_memory, tmp_path, **settings)


@pytest.fixture
def ann(person):
    return person("ann")


@pytest.fixture
def bob(person):
    return person("bob")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "folder"
