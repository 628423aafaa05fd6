"""Each text of a JSON file is searchable after the import, or the report names a key above it."""

import itertools
import json

import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from tests.contents import listed, load

TEXT_KEYS = ["content", "text", "summary", "description", "title", "decision"]
LIST_KEYS = ["documents", "items", "results", "memories", "facts", "comments", "data"]
OTHER_KEYS = ["id", "name", "kim", "why", "metadata", "tags", "status", "source", "type", "links"]
KEYS = st.sampled_from([*TEXT_KEYS, *LIST_KEYS, *OTHER_KEYS])
TEXTS = st.sampled_from(["{}", "a few words on {}"])
VALUES = st.recursive(
    TEXTS | st.fixed_dictionaries({"content": TEXTS}) | st.sampled_from([None, 7, True]),
    lambda inner: st.lists(inner, min_size=1, max_size=3) | st.dictionaries(KEYS, inner, min_size=1, max_size=3),
    max_leaves=10,
)
# A label in one of these is in a field of the record, where filters find it.
OWN_FIELDS = {"id", "status", "source"}
_projects = itertools.count()


def numbered(value, words, path=()):
    """`value` with a word of its own in each text. `words` gets the keys above each."""
    if isinstance(value, dict):
        return {name: numbered(one, words, (*path, name)) for name, one in value.items()}
    if isinstance(value, list):
        return [numbered(one, words, path) for one in value]
    if isinstance(value, str):
        words[word := f"word{len(words)}x"] = path
        return value.format(word)
    return value


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(KEYS, VALUES, min_size=1, max_size=4), st.sampled_from([None, 2]))
@example({"description": "{}", "documents": [{"content": "{}"}, {"content": "{}"}]}, None)
@example({"summary": "{}", "data": {"kim": [{"text": "{}", "why": ["{}"]}]}, "name": "{}"}, 2)
def test_each_text_is_searchable_or_the_report_says_where_it_went(memory, shape, indent):
    words, project = {}, f"p{next(_projects)}"
    report = load(memory, json.dumps(numbered(shape, words), indent=indent).encode(), project=project)

    records = memory.list(project=project, limit=100).records
    searched = " ".join(" ".join([one.title or "", one.content, *one.tags]) for one in records)
    in_own_fields = " ".join(f"{one.status} {one.source}" for one in records)
    said = " ".join(one.reason for one in report.remarks)
    for word, path in words.items():
        is_named = any(f'"{name}"' in said or f'.{name}"' in said for name in path)
        is_a_label = path[-1] in OWN_FIELDS and (word in in_own_fields or path[-1] == "id")
        assert word in searched or is_named or is_a_label or is_refused(report, path), (word, path)


def is_refused(report, path):
    """An error names a key above the text, or is about an item of a list."""
    return any(
        any(name in error.reason for name in path) or "not a JSON object" in error.reason or "blank" in error.reason
        for error in report.errors
    )


ENTRIES = st.lists(st.fixed_dictionaries({"content": TEXTS}, optional={"id": TEXTS}), min_size=1, max_size=3)
HEADERS = st.dictionaries(st.sampled_from(["description", "title", "summary", "name", "id"]), TEXTS, max_size=2)
WRAPPERS = st.recursive(
    ENTRIES,
    lambda inner: st.builds(
        lambda header, name, held, in_a_list: header | {name: [held] if in_a_list and isinstance(held, dict) else held},
        HEADERS,
        st.sampled_from(["documents", "items", "results", "data", "kim"]),
        inner,
        st.booleans(),
    ),
    max_leaves=2,
)


@settings(max_examples=40, deadline=None, derandomize=True, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(WRAPPERS)
def test_each_entry_of_any_wrapper_is_a_record_of_its_own(memory, shape):
    words, project = {}, f"p{next(_projects)}"
    report = load(memory, json.dumps(numbered(shape, words)).encode(), project=project)

    last_words = {text.split()[-1] for text in listed(memory, project=project) if text}
    assert report.errors == []
    assert {word for word, path in words.items() if path[-1] == "content"} <= last_words


def test_a_description_of_the_file_does_not_swallow_its_entries(memory):
    documents = [{"id": "a", "content": "Invoices close on the 25th"}, {"id": "b", "content": "The cart is in Redis"}]
    report = load(memory, [{"description": "Shop notes", "documents": documents}])

    assert sorted(listed(memory)) == sorted(one["content"] for one in documents)
    assert ['"description"' in one.reason for one in report.remarks] == [True]


def test_a_name_is_the_title_of_its_summary(memory):
    load(memory, [{"nodes": [{"name": "Ana", "summary": "Keeps bees"}]}])

    assert [(one.title, one.content) for one in memory.list().records] == [("Ana", "Keeps bees")]


def test_the_comments_of_an_entry_stay_with_it(memory):
    load(memory, [{"title": "Bug", "body": "It leaks", "comments": [{"text": "Still does"}]}])

    assert listed(memory) == ["It leaks\nStill does"]


@pytest.mark.parametrize("entry", [{"text": "a"}, {"memory": "a", "hash": "h"}])
@pytest.mark.parametrize(
    ("header", "is_a_page"),
    [
        ({"count": 250, "next": "https://example.org/?page=2"}, True),
        ({"count": 250, "next": None}, True),
        ({"has_more": True}, True),
        ({"pagination": {"total_pages": 3}}, True),
        ({"count": 1, "next": None, "previous": None, "has_more": False}, False),
    ],
)
def test_one_page_of_a_reply_is_said_to_be_one(memory, entry, header, is_a_page):
    report = load(memory, [header | {"results": [entry]}])

    assert (report.imported, any("one page" in one.reason for one in report.remarks)) == (1, is_a_page)
