"""A background job: a thread that repeats one function and outlives its failures."""

import logging
import threading
import time
from collections.abc import Callable

from memoryd.errors import MemorydError

log = logging.getLogger("memoryd.jobs")

_LONGEST_PAUSE = 60.0
_LONGEST_WAIT = 5.0


class Job:
    """Runs `work` every `interval` seconds, or `rest` times as long as the last run took if that is more.

    Work that returns True has more to do, and runs again at once.

    `stop` waits for a run that is under way, which would otherwise write to the state folder after the store
    has closed. A job that `may_hang`, in a download for one, is left behind, and must write only through the store.
    """

    def __init__(
        self, name: str, work: Callable[[], object], *, interval: float, rest: float = 0.0, may_hang: bool = False
    ) -> None:
        self.name = name
        self.failure: str | None = None
        self._work = work
        self._interval = interval
        self._rest = rest
        self._may_hang = may_hang
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._loop, name=f"memoryd-{name}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join(_LONGEST_WAIT if self._may_hang else None)

    def run_once(self) -> bool:
        try:
            has_more = self._work() is True
        except Exception as error:
            # `failure` is shown by /health without a key, so it names the kind of fault and no path.
            failure = error.code if isinstance(error, MemorydError) else type(error).__name__
            if failure not in (self.failure, "closed"):  # a job that was left behind finds the store closed
                foreseen = isinstance(error, MemorydError | OSError)
                log.warning("The %s job failed and will retry: %s", self.name, error, exc_info=not foreseen)
            self.failure = failure
            return False
        self.failure = None
        return has_more

    def _loop(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            started = time.monotonic()
            has_more = self.run_once()
            rested = min(self._rest * (time.monotonic() - started), _LONGEST_PAUSE)
            pause = 0.0 if has_more else max(self._interval, rested, 1.0 if self.failure else 0.0)
