import pytest

from memoryd import InvalidInputError
from memoryd.records import read


@pytest.fixture
def record_id(memory):
    record_id = memory.add("1").id
    for number in range(2, 41):
        memory.patch(record_id, content=str(number))
    return record_id


def numbers(page):
    return [int(one.content) for one in page.versions]


def test_with_no_limit_every_version_comes_oldest_first(memory, record_id):
    page = memory.history(record_id)

    assert (numbers(page), page.next_cursor) == (list(range(1, 41)), None)


def test_pages_go_back_from_the_latest_and_an_edit_meanwhile_shifts_none(memory, api, record_id):
    first = memory.history(record_id, limit=20)
    memory.patch(record_id, content="41")
    second = api.get(f"/v1/records/{record_id}/history", params={"limit": 20, "cursor": first.next_cursor}).json()

    assert numbers(first) == list(range(21, 41))
    assert [one["version"] for one in second["versions"]] == list(range(1, 21))
    assert "next_cursor" not in second


def test_a_page_of_large_versions_ends_early(memory, record_id, monkeypatch):
    monkeypatch.setattr(read, "PAGE_CHARACTERS", 1)
    first = memory.history(record_id, limit=20)

    assert numbers(first) + numbers(memory.history(record_id, limit=20, cursor=first.next_cursor)) == [40, 39]


def test_a_wrong_cursor_is_refused(memory, record_id):
    with pytest.raises(InvalidInputError, match="next_cursor"):
        memory.history(record_id, cursor="7")
