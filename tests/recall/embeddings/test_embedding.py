import pytest

from memoryd.recall.weights import WEIGHTS
from tests.processes import eventually


@pytest.fixture
def memory(endpoint, open_memory):
    return open_memory(embedding_model=endpoint.url, embedding_api_key="sesame", background=True)


def found(memory, query, **fields):
    eventually(lambda: memory.stats().pending_embeddings == 0)
    return [match.content for match in memory.lookup(query, **fields).results]


def test_a_paraphrase_is_found_and_an_unrelated_question_is_not(memory, endpoint):
    memory.add_batch([{"content": "my car broke"}, {"content": "the dog sleeps"}])
    memory.add("his car is fine", user="kim")

    assert found(memory, "automobile") == ["my car broke"]
    assert list(memory.lookup("automobile").results[0].why) == ["meaning"]
    assert found(memory, "storm") == []
    assert endpoint.requests[-1] == ("/v1/embeddings", "Bearer sesame", {"model": "tiny", "input": ["storm"]})


def test_a_changed_or_deleted_record_loses_its_old_meaning(memory):
    changed, deleted = memory.add("my car broke").id, memory.add("a car waits").id
    assert len(found(memory, "automobile")) == 2

    memory.patch(changed, content="the dog sleeps")
    memory.delete(deleted)

    assert memory.lookup("automobile").results == []
    assert (found(memory, "automobile"), found(memory, "puppy")) == ([], ["the dog sleeps"])


def test_vectors_follow_a_merge_and_are_not_made_again(memory, endpoint):
    memory.add("my car broke", project="shop")
    memory.add("a car waits", project="blog")
    assert found(memory, "automobile", project="blog") == ["a car waits"]

    memory.merge_project("shop", "blog")

    assert sorted(found(memory, "automobile", project="shop")) == ["a car waits", "my car broke"]
    assert sum("my car broke" in text for *_, request in endpoint.requests for text in request["input"]) == 1


def test_every_passage_of_a_long_record_counts(memory):
    memory.add("The dog sleeps. " * 400 + "Filler here. " * 200 + "Then came rain.")

    assert len(found(memory, "storm")) == 1


def test_records_added_one_by_one_all_stay_findable(memory):
    for number in range(1, 10):
        memory.add(f"car {number}")
        assert len(found(memory, "automobile", limit=20)) == number


def test_a_slow_model_holds_up_no_write_and_shows_as_a_backlog(memory, endpoint):
    endpoint.answering.clear()

    memory.add("my car broke")
    memory.add("the dog sleeps", user="kim")

    assert (memory.stats().pending_embeddings, memory.stats(user="kim").pending_embeddings) == (2, 1)
    endpoint.answering.set()
    assert found(memory, "automobile") == ["my car broke"]


def test_when_the_model_fails_keywords_answer_and_health_says_so_until_it_is_back(memory, endpoint):
    memory.add("my car broke")
    assert found(memory, "automobile")

    endpoint.status = 500
    assert [list(match.why) for match in memory.lookup("car").results] == [["text"]]
    eventually(lambda: memory.health().status == "degraded")
    assert "embedding" in memory.health().problems[0]

    endpoint.status = 200
    eventually(lambda: memory.health().status == "ok")
    assert found(memory, "automobile") == ["my car broke"]


def test_a_model_of_another_size_embeds_everything_again(endpoint, open_memory):
    open_memory().add("written before any model: a car")
    open_memory(embedding_model=endpoint.url).close()
    assert open_memory(embedding_model=endpoint.url).lookup("automobile").results

    endpoint.padding = 5
    assert open_memory(embedding_model=endpoint.url).lookup("automobile").results == []
    memory = open_memory(embedding_model=endpoint.url, background=True)

    assert eventually(lambda: memory.lookup("automobile").results)[0].why == {"meaning": WEIGHTS["meaning"]}


def test_a_write_survives_a_failed_embedder_and_a_kill(start_server, tmp_path):
    first = start_server(embedding_model=tmp_path / "no-such-model")
    assert first.http.post("/v1/records", json={"content": "my car broke"}).status_code == 201
    first.process.kill()

    http = start_server(embedding_model=tmp_path / "no-such-model").http

    assert len(http.post("/v1/lookup", json={"query": "car"}).json()["results"]) == 1
    assert "embedding" in eventually(lambda: http.get("/health").json()["problems"])[0]
    assert http.get("/v1/stats").json()["pending_embeddings"] == 1


@pytest.mark.parametrize(
    "refuses",
    [
        lambda texts: len(texts) > 2,
        lambda texts: max(map(len, texts)) > 200,
        lambda texts: any("forbidden" in text for text in texts),
    ],
    ids=["large batch", "long text", "one text"],
)
def test_what_an_endpoint_refuses_holds_up_nothing_else(memory, endpoint, refuses):
    endpoint.refuses = refuses

    memory.add_batch([{"content": text} for text in ("forbidden", "the dog sleeps " * 50, "my car broke")])

    assert found(memory, "automobile") == ["my car broke"]
    assert len(found(memory, "puppy " * 100)) == len(found(memory, "forbidden")) == 1
    assert memory.health().status == "ok"


def test_the_backlog_empties_after_the_same_model_is_spelt_another_way(endpoint, open_memory):
    with open_memory(embedding_model=endpoint.url) as memory:
        memory.add("my car broke")

    memory = open_memory(embedding_model=endpoint.url.replace("/v1", "/v1/"), background=True)

    assert found(memory, "automobile") == ["my car broke"]


def test_a_lookup_leaves_retrying_a_failed_model_to_the_background(endpoint, open_memory, monkeypatch):
    monkeypatch.setattr("memoryd.recall.embeddings.runner._RETRY_SECONDS", (0, 0))
    endpoint.status = 503
    memory = open_memory(embedding_model=endpoint.url, background=True)
    memory.add("my car broke")
    eventually(lambda: memory.health().status == "degraded")
    endpoint.requests.clear()

    for _ in range(20):
        assert memory.lookup("car").results

    assert len(endpoint.requests) < 10


@pytest.mark.parametrize("filler", ["无关的内容。", "x[0]=f(1);\n", "Это не относится к делу. ", "แมว"])
def test_dense_text_goes_in_passages_short_enough_to_be_read_whole(memory, endpoint, filler):
    memory.add(filler * 300 + " rain")

    assert found(memory, "storm")
    assert max(len(text) for *_, request in endpoint.requests for text in request["input"]) < 350
