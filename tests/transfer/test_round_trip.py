from datetime import UTC
from itertools import count

from hypothesis import HealthCheck, example, given, seed, settings
from hypothesis import strategies as st

from tests.contents import exported, found, listed, load, parsed


def test_export_import_export_gives_equal_files(eventful, other):
    data = exported(eventful)
    report = load(other, data)

    assert (report.imported, report.errors, report.conflicts) == (5, [], [])
    assert exported(other) == data
    assert found(other, "timeout", project="shop") == ["timeout is sixty"]
    assert listed(other, project="shop", archived=True) == ["edited long ago"]
    for line in parsed(data):
        assert other.history(line["id"]) == eventful.history(line["id"])


def test_importing_a_stores_own_export_changes_nothing(eventful):
    data = exported(eventful)

    for on_conflict in ("newer", "keep", "replace"):
        report = load(eventful, data, on_conflict=on_conflict)
        assert (report.imported, report.updated, report.skipped, report.conflicts) == (0, 0, 5, [])
    assert exported(eventful) == data


def test_export_is_in_order_of_writing_and_narrows_without_bringing_global(eventful):
    def contents(**extent):
        return [line["content"][:7] for line in parsed(exported(eventful, **extent))]

    eventful.add("shared")

    assert contents() == ["timeout", "pinned\u2028", "edited ", "timeout", "took th", "shared"]
    assert contents(user="default", project="shop") == ["timeout", "edited ", "timeout", "took th"]
    assert contents(project="global") == ["pinned\u2028", "shared"]
    assert contents(user="kim") == ["pinned\u2028"]
    assert exported(eventful, user="nobody") == b""


def test_a_line_leaves_out_empty_and_computed_fields(memory):
    record_id = memory.add("one", kind="pattern", created_at="2020-01-01T00:00:00Z").id
    memory.patch(record_id, content="two", updated_at="2020-01-02T00:00:00Z")
    common = {"id": record_id, "user": "default", "project": "global", "kind": "pattern"}
    common |= {"created_at": "2020-01-01T00:00:00Z", "origin": memory._store.id[-12:]}

    assert parsed(exported(memory)) == [
        {
            **common,
            "version": 2,
            "content": "two",
            "updated_at": "2020-01-02T00:00:00Z",
            "parents": [f"1@{common['origin']}"],
            "format_version": 2,
            "history": [{**common, "version": 1, "content": "one", "updated_at": "2020-01-01T00:00:00Z"}],
        }
    ]


def test_an_export_over_http_states_its_length_and_survives_any_line_reader(api, eventful):
    reply = api.get("/v1/export")

    assert reply.headers["content-type"].startswith("application/jsonl")
    assert int(reply.headers["content-length"]) == len(reply.content)
    assert len(reply.text.splitlines()) == 5


def test_an_export_is_a_snapshot(eventful):
    with eventful.export() as file:
        eventful.clear(user="default", all_projects=True)
        assert eventful.compact().archived == 0
        assert len(parsed(file.read())) == 5


CHARACTERS = st.characters(codec="utf-8", exclude_characters="\x00") | st.sampled_from('\n\r"\\\x85\u2028\ufeff')
TEXT = st.text(CHARACTERS, max_size=8)
WORDS = TEXT.filter(str.strip)
TIMES = st.datetimes(timezones=st.just(UTC))
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT
JSON = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=4)
FIELDS = st.fixed_dictionaries(
    {"content": WORDS},
    optional={
        **dict.fromkeys(("title", "session", "author", "fingerprint"), TEXT),
        **dict.fromkeys(("tags", "paths"), st.lists(WORDS, max_size=2)),
        **dict.fromkeys(("created_at", "updated_at", "verified_at", "expires_at"), TIMES),
        "kind": st.sampled_from(["note", "fact", "pattern", "message"]),
        "links": st.lists(st.fixed_dictionaries({"url": WORDS}, optional={"type": TEXT}), max_size=2),
        "relations": st.lists(st.fixed_dictionaries({"type": st.just("supersedes"), "to": WORDS}), max_size=2),
        "priority": st.sampled_from([0, 3, "3", "high"]),
        "confidence": st.floats(0, 1),
        "pinned": st.booleans(),
        "metadata": st.dictionaries(TEXT, JSON, max_size=3),
    },
)


def test_any_records_and_edits_survive_the_round_trip(memory, other):
    users = (f"user{n}" for n in count())

    @seed(1)
    @settings(max_examples=50, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow])
    @given(st.lists(st.lists(FIELDS, min_size=1, max_size=3), min_size=1, max_size=3))
    @example([[{"content": "floats", "metadata": {"a": [-0.0, 1e300, 5e-324, 0.1 + 0.2, 2**200, 1.0]}}]])
    def round_trip(lives):
        user, ids = next(users), []
        for first, *edits in lives:
            ids.append(memory.add(user=user, dedup=False, **first).id)
            for edit in edits:
                memory.patch(ids[-1], **edit)
        memory.compact()
        data = exported(memory, user=user)

        assert load(other, data).imported == load(other, data).skipped == len(lives)
        assert exported(other, user=user) == data
        assert [other.history(one) for one in ids] == [memory.history(one) for one in ids]

    round_trip()


def test_an_export_can_be_iterated_without_being_kept(memory):
    memory.add("one")

    assert [b'"one"' in line for line in memory.export()] == [True]
