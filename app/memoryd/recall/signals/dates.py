"""How close each record was created to the dates that a query names."""

from datetime import datetime, time
from typing import NamedTuple

import numpy as np

from memoryd.recall.corpus import Corpus, Scores
from memoryd.recall.english.dates import BOUND, PRESENT, periods
from memoryd.system.clock import DAY, to_micros

# People tell of a day during the week after it.
AFTERWARDS = 0.9
FADE = 7 * DAY
# For all the time on that side of a date, after a word such as "before" or "since".
BEYOND = 0.7

_MOST_DATES = 8


class NamedDates(NamedTuple):
    scores: Scores
    """1 within a named period, and less during the week after."""
    spans: list[tuple[int, int]]
    """Where the dates stand in the query."""
    only_now: bool
    """Nothing was named but the present, such as "today" or "this week"."""


def named_dates(corpus: Corpus, query: str, now: datetime) -> NamedDates | None:
    """Days begin and end in the time zone of `now`."""
    today = now.date()
    found = list(periods(query, today))[:_MOST_DATES]
    if not found:
        return None
    created_at = corpus.column("created_at")
    earliest, latest = created_at.min(), created_at.max()
    scores = corpus.zeros()
    for (position, _), meant in found:
        bounds = [[to_micros(datetime.combine(day, time(), now.tzinfo)) for day in period] for period in meant]
        for start, end in bounds:
            if start <= latest and end + FADE > earliest:
                fading = AFTERWARDS * (1 - (created_at - end) / FADE)
                np.maximum(scores, np.where(created_at < end, created_at >= start, fading), out=scores)
        if bound := BOUND.search(query[max(position - 16, 0) : position]):
            start = max((start for start, _ in bounds if start <= to_micros(now)), default=bounds[0][0])
            np.maximum(scores, BEYOND * (created_at < start if bound["earlier"] else created_at >= start), out=scores)
    spans = [span for span, _ in found]
    return NamedDates(scores, spans, all(PRESENT.match(query, *span) for span in spans))
