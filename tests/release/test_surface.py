"""Whatever a release offered to programs is still offered."""

from copy import deepcopy
from functools import reduce
from operator import getitem

import pytest

from tests.release.compare import breaks
from tests.release.recordings import RECORDED, each_release, read_surface
from tests.release.surface import surface_of

TEXT = {"type": {"string": {}}}
GONE = object()

LOOKUP = ("route POST /v1/lookup", "takes", "body application/json", "type", "object", "fields")
HEALTH = ("route GET /health", "gives", "200 application/json", "type", "object", "fields")
CLAIM = ("python Client.tasks.claim", "takes")


@each_release
def test_todays_surface_contains_the_releases(release, memory):
    found = breaks(read_surface(release), surface_of(memory))
    assert not found, "\n".join(found)


@pytest.fixture(scope="module")
def after_change():
    """What breaks when one place in the first release's surface is given another value."""
    released = read_surface(RECORDED / "0db2465")

    def compare(place, value):
        changed = released | {place[0]: deepcopy(released.get(place[0]))}
        parent = reduce(getitem, place[:-1], changed)
        if value is GONE:
            del parent[place[-1]]
        else:
            parent[place[-1]] = value
        return breaks(released, changed)

    return compare


@pytest.mark.parametrize(
    ("place", "value", "complaint"),
    [
        (["route HEAD /health"], GONE, "is gone"),
        (["logger memoryd.requests"], GONE, "is gone"),
        (["route POST /v1/lookup", "operation id"], "search", "operation id was 'lookup'"),
        (["route POST /v1/keys", "gives", "201 application/json"], GONE, "is gone"),
        (["tool memory_lookup", "takes", "query"], GONE, "is gone"),
        (["command memoryd lookup", "takes", "-n"], GONE, "is gone"),
        (["settings", "takes", "retention_days", "default"], 30, "default was 90"),
        (["python Memory.add", "takes", "tags"], GONE, "is gone"),
        ([*CLAIM, "reason"], TEXT | {"required": True}, "is new and required"),
        ([*CLAIM, "user", "required"], True, "is now required"),
        ([*CLAIM, "assignee", "position"], 2, "position was 1"),
        ([*CLAIM, "user", "type", "null"], GONE, "no longer takes null"),
        ([*LOOKUP, "limit", "type", "integer", "maximum"], 2, "maximum was"),
        ([*LOOKUP, "tags", "type", "array", "items", "string", "minLength"], 3, "minLength was"),
        ([*LOOKUP, "term", "type", "string", "enum"], ["long"], "values were ['long', 'short']"),
        ([*HEALTH, "version"], GONE, "is gone"),
        ([*HEALTH, "version", "required"], False, "may now be absent"),
        ([*HEALTH, "version", "type", "null"], {}, "may now be null"),
        ([*HEALTH, "status", "type", "string", "enum"], ["ok", "degraded", "down"], "values were"),
    ],
)
def test_a_change_that_would_break_a_program_is_reported(after_change, place, value, complaint):
    [line] = after_change(place, value)
    assert line.startswith(place[0])
    assert complaint in line


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (["route GET /v1/new"], {"takes": {"query name": TEXT | {"required": True}}}),
        ([*CLAIM, "reason"], TEXT),
        ([*CLAIM, "assignee", "required"], False),
        ([*CLAIM, "assignee", "type", "null"], {}),
        ([*CLAIM, "user", "position"], 2),
        ([*LOOKUP, "limit", "type", "integer", "maximum"], GONE),
        ([*LOOKUP, "term", "type", "string", "enum"], ["long", "medium", "short"]),
        ([*HEALTH, "uptime"], TEXT | {"required": True}),
    ],
)
def test_an_addition_passes(after_change, place, value):
    assert after_change(place, value) == []
