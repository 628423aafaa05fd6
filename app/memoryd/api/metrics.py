"""Prometheus metrics. No label holds anything that a caller chose."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from memoryd.errors import MemorydError
from memoryd.memory import Memory

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 60)


class Metrics:
    def __init__(self, memory: Memory) -> None:
        self.registry = registry = CollectorRegistry()
        self._requests = Counter(
            "memoryd_requests", "Requests answered.", ("method", "route", "status"), registry=registry
        )
        self._seconds = Histogram(
            "memoryd_request_duration_seconds",
            "The time from a request's headers to those of its reply.",
            ("method", "route"),
            buckets=_BUCKETS,
            registry=registry,
        )
        self._series = cache(self._labelled)
        registry.register(_Gauges(memory))
        ProcessCollector(registry=registry)

    def count(self, method: str, route: str, status: int, seconds: float) -> None:
        requests, durations = self._series(method, route, status)
        requests.inc()
        durations.observe(seconds)

    def _labelled(self, method: str, route: str, status: int) -> tuple[Counter, Histogram]:
        return self._requests.labels(method, route, status), self._seconds.labels(method, route)


class _Gauges(Collector):
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def collect(self) -> Iterator[GaugeMetricFamily]:
        load = self._memory._load()
        yield GaugeMetricFamily("memoryd_write_queue_depth", "Writes that wait for their turn.", load.waiting_writes)
        if load.wal_bytes is not None:
            yield GaugeMetricFamily("memoryd_wal_bytes", "The size of SQLite's write-ahead log.", load.wal_bytes)
        lag = GaugeMetricFamily("memoryd_follower_lag_changes", "Changes not yet followed.", labels=["follower"])
        with suppress(MemorydError):  # the other metrics matter most when the database is down
            for reader, changes in self._memory._lags().items():
                lag.add_metric([reader], changes)
        yield lag
