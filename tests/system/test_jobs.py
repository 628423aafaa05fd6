"""Background jobs."""

import threading

from memoryd.system.jobs import Job


def test_work_with_a_backlog_runs_again_without_waiting_for_its_interval():
    backlog, cleared = [1, 2, 3], threading.Event()

    def work():
        backlog.pop()
        if not backlog:
            cleared.set()
        return bool(backlog)

    job = Job("backlog", work, interval=3_600)
    job.start()
    assert cleared.wait(30)
    job.stop()
    assert job.failure is None
