"""Outcomes cross from other threads to the event loop."""

import asyncio
import threading

import pytest

from memoryd import ConflictError
from memoryd.api.loop_bridge import outcome_of
from memoryd.schemas.records import NewRecord
from memoryd.verbs import Call, Verbs


def test_each_of_many_threads_outcomes_reaches_its_own_request():
    async def ask():
        def submit(number):
            return lambda reply: threading.Thread(target=reply.set_result, args=(number,)).start()

        return await asyncio.gather(*(outcome_of(submit(number)) for number in range(500)))

    assert asyncio.run(ask()) == list(range(500))


def test_a_refusal_is_raised_in_the_request_whether_it_comes_at_once_or_later():
    def at_once(reply):
        raise ConflictError("at once")

    async def ask(submit):
        await outcome_of(submit)

    with pytest.raises(ConflictError, match="at once"):
        asyncio.run(ask(at_once))
    with pytest.raises(ConflictError, match="later"):
        asyncio.run(ask(lambda reply: reply.set_exception(ConflictError("later"))))


def test_a_request_that_gave_up_does_not_hold_up_the_next():
    async def ask():
        outcome_of(lambda reply: reply.set_result("unheard")).cancel()
        return await asyncio.wait_for(outcome_of(lambda reply: reply.set_result("heard")), 30)

    assert asyncio.run(ask()) == "heard"


def test_the_writer_outlives_a_loop_that_closed_while_it_wrote(memory):
    async def leave():
        outcome_of(lambda reply: memory._submit_add(Call(Verbs.add, NewRecord(content="kept")), reply))
        await asyncio.sleep(0)

    with memory._store._writer.paused():
        asyncio.run(leave())
    assert not memory.add("kept").added
    assert memory.add("next").added
