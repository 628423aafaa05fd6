"""Model calls on another thread."""

import threading

import pytest

from memoryd.recall.embeddings.in_thread import started


def test_the_work_goes_on_while_the_caller_does_something_else():
    meeting = threading.Barrier(2, timeout=30)
    result = started(meeting.wait).result
    assert {meeting.wait(), result()} == {0, 1}


def test_its_failure_is_raised_in_the_caller():
    with pytest.raises(ZeroDivisionError):
        started(lambda: 1 / 0).result()


def test_with_no_thread_to_be_had_the_caller_does_the_work(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't create new thread at interpreter shutdown")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert started(threading.get_ident).result() == threading.get_ident()
