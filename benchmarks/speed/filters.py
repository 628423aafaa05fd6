"""The row about what a filter adds to a lookup."""

import random
from collections.abc import Callable
from typing import Any

from benchmarks.notes import Question, notes
from benchmarks.speed.asking import Answers, ask, described
from benchmarks.speed.bench import Bench
from benchmarks.speed.results import Row, Target, figure, ratio

Metadata = dict[str, Any]

# Each is made from the metadata of the question's own record, so that no two requests need share a filter.
_FILTERS: dict[str, Callable[[Metadata], dict[str, Any]]] = {
    "no filter": lambda _: {},
    "half pass": lambda own: {"where": {"metadata.paid": own["paid"]}},
    "one in 100 passes": lambda own: {"where": {"metadata.customer.id": own["customer"]["id"]}},
    "one in 1,000, by a range": lambda own: {
        "where": {"metadata.amount": {"$gte": own["amount"], "$lt": own["amount"] + 1}}
    },
    "one in 1,000, by a prefix": lambda own: {"where": {"metadata.order": {"$prefix": own["order"][:4]}}},
    "one record, by the metadata filter": lambda own: {"metadata": {"order": own["order"]}},
}


def filtered_lookup(bench: Bench) -> Row:
    """200 questions a repeat on one scope of 100,000 records, with no filter and with each of five. A first round,
    which reads the fields into memory, is reported apart.
    """
    chance, records = random.Random(0), list(notes(bench.scaled(100_000), projects=1))
    metadata = {str(note["content"]): _metadata(chance) for note in records}
    store = bench.built(({**note, "metadata": metadata[str(note["content"])]} for note in records), len(records)).store

    def filter_of(name: str) -> Callable[[Question], dict[str, Any]]:
        return lambda question: _FILTERS[name](metadata[question.source])

    def each_filter(url: str, asked: list[Question]) -> dict[str, Answers]:
        ask(url, asked)  # or the first alone would pay for reading these words' index
        return {name: ask(url, asked, options_for=filter_of(name)) for name in _FILTERS}

    with store.serving() as server:
        server.rest()
        cold, *rounds = [each_filter(server.url, asked) for asked in bench.rounds(records, 200)]
    plain, *filtered = (described(name, [one[name] for one in rounds]) for name in _FILTERS)
    first = figure(
        "the slowest lookup while the fields were first read",
        "ms",
        [max(one.milliseconds(100) for one in cold.values())],
    )
    title = f"Lookup p95 at {len(records):,} records in a scope, the slowest of five filters against none"
    target = Target(title=title, value=max(ratio(one[0], plain[0]) for one in filtered), bound=3, at_most=True)
    return Row(targets=[target], figures=[*plain, *(one for some in filtered for one in some), first])


def _metadata(chance: random.Random) -> Metadata:
    return {
        "paid": chance.random() < 0.5,
        "customer": {"id": f"c{chance.randrange(100)}"},
        "amount": round(chance.uniform(0, 1_000), 2),
        "order": f"o{chance.randrange(10**9):09}",
    }
