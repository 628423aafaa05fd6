"""Endpoints that are slow, or that limit their callers."""

import threading
import time
from email.utils import formatdate

import pytest

from memoryd import UnavailableError
from memoryd.agents.hooks.connection import PATIENCE_SECONDS
from memoryd.config import Settings
from memoryd.recall.embeddings import runner
from tests.processes import eventually


@pytest.fixture
def memory(migrated, endpoint, open_memory):
    """The test takes the background job's turns itself."""
    memory = open_memory(embedding_model=endpoint.url)
    memory._embedder.follow()
    return memory


@pytest.fixture
def pass_time(monkeypatch):
    class Time:
        ahead = 0

        def monotonic(self):
            return time.monotonic() + self.ahead

    monkeypatch.setattr(runner, "time", moved := Time())
    return lambda seconds: setattr(moved, "ahead", moved.ahead + seconds)


def signals(memory, query):
    return [sorted(match.why.keys() & {"text", "meaning"}) for match in memory.lookup(query).results]


def test_by_default_a_lookup_stops_waiting_well_before_a_hook_does():
    assert Settings.model_fields["embedding_wait_seconds"].default <= PATIENCE_SECONDS / 2


def test_while_a_model_loads_keywords_answer_and_nobody_hangs_up_on_it(endpoint, open_memory):
    memory = open_memory(embedding_model=endpoint.url, embedding_wait_seconds=0.2)
    memory.add("my car broke")
    memory._embedder.follow()
    endpoint.answering.clear()  # Ollama unloads a model after five idle minutes
    endpoint.requests.clear()

    assert [signals(memory, "car") for _ in range(5)] == [[["text"]]] * 5

    assert len(eventually(lambda: endpoint.requests)) == 1
    endpoint.answering.set()
    assert eventually(lambda: signals(memory, "automobile")) == [["meaning"]]
    assert endpoint.hang_ups == 0


def test_a_load_that_outlasts_the_wait_for_a_batch_is_seen_through(memory, endpoint, monkeypatch):
    monkeypatch.setattr(runner, "_PATIENCE_FOR_RECORDS", 0.2)
    memory.add("my car broke")
    endpoint.answering.clear()
    endpoint.requests.clear()

    (job := threading.Thread(target=memory._embedder.follow)).start()
    eventually(lambda: endpoint.hang_ups and len(endpoint.requests) == 2)
    monkeypatch.setattr(runner, "_PATIENCE_FOR_RECORDS", 30)
    endpoint.answering.set()
    job.join()

    assert signals(memory, "automobile") == [["meaning"]]


def test_with_no_job_a_hung_endpoint_is_waited_for_once(endpoint, open_memory, monkeypatch):
    monkeypatch.setattr(runner, "_PATIENCE_WITH_NO_JOB", 0.1)
    endpoint.answering.clear()

    with open_memory(embedding_model=endpoint.url, embedding_wait_seconds=0.1) as memory:
        memory.add("my car broke")
        assert signals(memory, "car") == signals(memory, "car") == [["text"]]

    assert len(eventually(lambda: endpoint.requests)) == 1


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (429, True), (503, False)])
def test_nothing_is_sent_until_the_time_that_retry_after_names(memory, endpoint, pass_time, status, as_date):
    memory.add("my car broke")
    endpoint.status = status
    endpoint.headers = {"Retry-After": formatdate(time.time() + 600, usegmt=True) if as_date else "600"}
    with pytest.raises(UnavailableError, match="rate limit"):
        memory._embedder.follow()
    endpoint.status = 200
    endpoint.requests.clear()

    pass_time(500)
    with pytest.raises(UnavailableError, match="rate limit"):
        memory._embedder.follow()
    assert (signals(memory, "car"), endpoint.requests) == ([["text"]], [])

    pass_time(101)
    memory._embedder.follow()
    assert signals(memory, "automobile") == [["meaning"]]


@pytest.mark.parametrize("value", ["soon", "-5", "nan", ""])
def test_a_retry_after_that_names_no_time_gives_the_usual_pause(memory, endpoint, pass_time, value):
    memory.add("my car broke")
    endpoint.status, endpoint.headers = 429, {"Retry-After": value}
    with pytest.raises(UnavailableError, match="rate limit"):
        memory._embedder.follow()

    endpoint.status = 200
    pass_time(2)
    memory._embedder.follow()
    assert memory.stats().pending_embeddings == 0


def test_a_limit_of_one_request_at_a_time_still_empties_the_backlog(memory, endpoint, pass_time):
    for record in range(3):
        memory.add("".join(f"Sentence {number} of note {record} is about the dog. " for number in range(500)))
    endpoint.refusal, endpoint.refuses = 429, lambda texts: len(endpoint.requests) > 1

    for _ in range(2):
        endpoint.requests.clear()
        with pytest.raises(UnavailableError, match="rate limit"):
            memory._embedder.follow()
        pass_time(61)
    endpoint.requests.clear()
    memory._embedder.follow()

    assert memory.stats().pending_embeddings == 0


@pytest.mark.parametrize("status", [408, 504])
def test_a_batch_that_always_times_out_is_split_and_later_ones_start_smaller(memory, endpoint, status):
    endpoint.refusal, endpoint.refuses = status, lambda texts: len(texts) > 4
    memory.add_batch([{"content": f"car {number}"} for number in range(64)])

    memory._embedder.follow(seconds=60)

    assert memory.stats().pending_embeddings == 0
    assert [size for *_, request in endpoint.requests if (size := len(request["input"])) > 4] == [32, 16, 8]
