import pytest

from memoryd.recall.text import analyzer
from tests.contents import found


@pytest.mark.parametrize(
    "query", ['3"wide', "pre-edit", "don't", "a:b", "(x", "AND", "*", '"', "a OR", "^x", "%", "\\"]
)
def test_a_query_is_text_and_never_syntax(api, query):
    api.post("/v1/records", json={"content": 'the pipe is 3"wide'})

    reply = api.post("/v1/lookup", json={"query": query})

    assert reply.status_code == 200
    assert [one["content"] for one in reply.json()["results"]] == (['the pipe is 3"wide'] if query == '3"wide' else [])


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("src/app/main.py", "fixed src/app/main.py"),
        ("C:\\repo\\run.py", "see C:\\repo\\run.py"),
        ("http header", "retry in parseHttpHeader"),
        ("parse_http_header", "retry in parseHttpHeader"),
        ("which orphaned plugin version?", "The plugin was orphaned after a version bump"),
        ("bumping plugins", "The plugin was orphaned after a version bump"),
        ("用户", "我们修改了用户身份验证"),
    ],
)
def test_each_query_finds_its_own_record_first(memory, query, first):
    for content in (
        "fixed src/app/main.py",
        "see C:\\repo\\run.py",
        "retry in parseHttpHeader",
        "The plugin was orphaned after a version bump",
        "我们修改了用户身份验证",
        "the main app src py",
    ):
        memory.add(content)

    assert found(memory, query)[0] == first


def test_a_store_is_indexed_again_when_the_way_of_making_terms_changes(open_memory, monkeypatch, clock):
    with monkeypatch.context() as earlier:
        earlier.setattr(analyzer, "VERSION", analyzer.VERSION + 1)
        earlier.setattr(analyzer, "document_terms", lambda text: ["outdated"])
        with open_memory() as memory:
            memory.add_batch([{"content": "alpha"}, {"content": "beta", "created_at": clock.ago(days=100)}])
            memory.compact()
            assert (found(memory, "alpha"), memory.events.list().position) == ([], 3)

    memory = open_memory()

    assert (found(memory, "alpha"), found(memory, "beta", archived=True)) == (["alpha"], ["beta"])
    assert (found(memory, "outdated"), memory.events.list().position) == ([], 3)


def test_a_path_of_absurd_depth_is_found_by_itself_and_its_first_folders(memory):
    deep = "a/" * 1_999 + "b"
    memory.add("deep", paths=[f"{number}/{deep}"[:4_000] for number in range(100)])

    assert found(memory, paths=["7/a"]) == found(memory, paths=[f"7/{deep}"[:4_000]]) == ["deep"]
