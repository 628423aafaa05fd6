"""Strength, names in place of words, days, recency and hints."""

from datetime import UTC, date, datetime

import pytest

from memoryd import InvalidInputError
from memoryd.api.key_scope import KeyScoped
from tests.contents import found


def test_strength_tells_a_good_best_match_from_a_poor_one(memory):
    memory.add("Refunds go through the payments queue.")
    memory.add_batch([{"content": f"The team met about topic{number}."} for number in range(200)])
    queries = ["refunds queue", "do refunds need a queue manager?", "which queue holds thumbnail resize jobs?", "team"]

    best = [memory.lookup(query).results[0] for query in queries]

    assert {one.score for one in best} == {1}
    assert [one.strength for one in best] == sorted((one.strength for one in best), reverse=True)
    assert [bool(found(memory, query, min_strength=0.45)) for query in queries] == [True, True, False, False]
    assert [bool(memory.context(query, min_strength=0.45).text) for query in queries] == [True, True, False, False]


def test_strength_is_the_same_in_a_small_store_as_in_a_large_one(memory):
    memory.add("Refunds go through the payments queue.")
    small = memory.lookup("refunds queue manager").results[0].strength
    memory.add_batch([{"content": f"Note on topic{number}."} for number in range(500)])

    assert memory.lookup("refunds queue manager").results[0].strength == small == pytest.approx(2 / 3, abs=0.01)


def test_with_nothing_asked_for_there_is_no_strength_to_cut_by(memory):
    memory.add("anything")

    assert [one.strength for one in memory.lookup(min_strength=0.9).results] == [None]


@pytest.mark.parametrize(
    "other",
    [
        "/srv/shop/src/cart.ts",
        "packages/api/src/cart.ts",
        "src/cart.ts:42",
        "src/cart.ts(42,7)",
        "C:\\shop\\src\\cart.ts#L3",
    ],
)
def test_a_path_is_found_from_another_root_after_its_exact_spelling(memory, clock, other):
    memory.add("exact", paths=["src/cart.ts"], created_at=clock.ago(days=1))
    memory.add("other", paths=[other])
    memory.add("unrelated", paths=["lib/cart.ts", "mysrc/cart.ts", "cart.tsx"])

    assert found(memory, paths=["src/cart.ts"]) == ["exact", "other"]
    assert found(memory, paths=[other]) == ["other", "exact"]


def test_a_folder_is_found_by_a_file_under_it_from_another_root(memory):
    memory.add("billing", paths=["src/billing"])

    assert found(memory, paths=["/srv/shop/src/billing/tax.py"]) == ["billing"]


def test_a_drive_letter_has_no_case_and_a_file_at_the_root_is_not_one_in_a_folder(memory):
    memory.add("upper", paths=["C:\\shop\\a.ts"])
    memory.add("lower", paths=["c:/shop/a.ts"])
    memory.add("root", paths=["README.md"])

    assert found(memory, paths=["C:/shop/a.ts"]) == found(memory, paths=["c:\\shop\\a.ts"])[::-1] == ["upper", "lower"]
    assert (found(memory, paths=["docs/README.md"]), found(memory, paths=["/srv/shop/README.md"])) == ([], ["root"])


@pytest.mark.parametrize("tag", ["billing", "BILLING", "#Billing"])
def test_a_tag_is_found_whatever_its_case_or_hash_sign_and_keeps_its_spelling(memory, tag):
    for stored in ("Billing", "#billing", "billings"):
        memory.add(f"tagged {stored}", tags=[stored])

    assert [one.tags for one in memory.list(tags=[tag]).records] == [["#billing"], ["Billing"]]
    assert len(found(memory, "tagged", tags=[tag])) == 2


@pytest.mark.parametrize("day", ["2025-11-30", date(2025, 11, 30)])
def test_a_date_alone_is_the_whole_day(memory, api, day):
    for moment in ("2025-11-29T23:59:59Z", "2025-11-30T15:00:00Z", "2025-12-01T00:00:00Z"):
        memory.add(moment, kind="fact", created_at=moment)

    assert found(memory, since=day, until=day) == ["2025-11-30T15:00:00Z"]
    assert len(api.get(f"/v1/records?since={day}&until={day}").json()["records"]) == 1
    assert found(memory, since=day, until=day, timezone="-08:00") == ["2025-12-01T00:00:00Z", "2025-11-30T15:00:00Z"]


@pytest.mark.parametrize("zone", ["-08:00", "-0800", "UTC-8", "America/Los_Angeles"])
def test_yesterday_is_the_callers_yesterday(open_memory, zone):
    memory = open_memory(clock=lambda: datetime(2026, 12, 1, 8, 10, tzinfo=UTC))
    memory.add("shipped the cart", created_at="2026-11-30T17:30:00-08:00")

    assert (found(memory, "yesterday", timezone=zone), found(memory, "yesterday")) == (["shipped the cart"], [])


@pytest.mark.parametrize("zone", ["Mars/Olympus", "+25:00", "../../etc/passwd", "America"])
def test_an_unknown_time_zone_is_refused_by_name(memory, zone):
    with pytest.raises(InvalidInputError, match="timezone: is not a time zone"):
        memory.lookup("yesterday", since="2026-01-01", timezone=zone)


def test_with_no_query_the_record_written_last_is_first(memory, clock):
    memory.upsert("the port is 80", key="port")
    for number in range(4):
        clock.advance(seconds=1)
        memory.add(f"fact {number}", kind="fact")
    clock.advance(seconds=1)
    memory.upsert("the port is 81", key="port")

    assert found(memory)[:2] == ["the port is 81", "fact 3"]
    assert memory.context().record_ids[0] == memory.lookup().results[0].id


def test_a_record_is_found_by_its_id_in_its_own_scope_alone(memory):
    record_id = memory.add("walrus").id
    memory.add(f"mentions {record_id}")

    assert found(memory, f" {record_id}\n")[0] == "walrus"
    assert found(memory, f"record [{record_id.upper()}]")[0] == "walrus"
    assert found(memory, record_id, user="kim") == []


def test_a_weak_live_match_does_not_hide_good_ones_in_the_archive(memory, clock):
    memory.add_batch(
        [{"content": f"kafka consumer lag, case {n}", "created_at": clock.ago(days=100)} for n in range(25)]
    )
    memory.add("the consumer survey is out")
    memory.compact()

    result = memory.lookup("kafka consumer lag")

    assert (len(result.results), "the archive has 25 stronger" in result.hint) == (1, True)
    assert memory.lookup("consumer survey").hint is None


@pytest.mark.parametrize("project", ["till", "Acme/Till", "acme/till ", "github.com/acme/till"])
def test_a_project_of_nearly_the_name_is_suggested_but_not_to_a_key_for_one_project(memory, project):
    memory.add("receipts print twice", project="acme/till")
    memory.add("receipts of hers", project="kim/till", user="kim")

    assert "Did you mean acme/till?" in memory.lookup("receipts", project=project).hint
    assert memory.lookup("receipts", project="still").hint is None
    assert KeyScoped(memory, memory.keys.create(user="default", project=project)).lookup("receipts").hint is None
