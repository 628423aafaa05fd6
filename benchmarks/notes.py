"""Generated records shaped like an agent's notes: a few sentences, common and rare words, paths and tags."""

import random
from collections.abc import Iterator
from itertools import accumulate, product

_SENTENCES = (
    "The {0} job fails when {1} is restarted before the {2} migration has finished.",
    "Decided to keep {0} behind the {1} flag until {2} is measured in production.",
    "Fixed a race between {0} and {1} in {path}; the retry now waits {number} ms.",
    "The user prefers {0} over {1} for anything that touches {2}.",
    "Tests for {0} need the {1} fixture, or they time out after {number} seconds.",
    "Review of PR {number} asked for clearer errors from {0} and less logging in {1}.",
    "Upgrading {0} changed how {1} parses its settings, so {path} pins the old default.",
    "Latency of {0} doubled after {1} began to cache {2}; rolled back and opened a ticket.",
)
_KINDS = ("note", "note", "decision", "learning", "fact")
_SYLLABLES = [first + second for first, second in product("bdgklmnprst", "aeo")]
_NAMES = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
# Zipf's law: a few names are everywhere, and most are rare.
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_NAMES) + 1)))


def notes(count: int, *, projects: int, seed: int = 0) -> Iterator[dict[str, object]]:
    """`count` records, no two of them duplicates."""
    chance = random.Random(seed)

    def names(how_many: int) -> list[str]:
        return chance.choices(_NAMES, cum_weights=_WEIGHTS, k=how_many)

    for index in range(count):
        path = "src/{}/{}.py".format(*names(2))
        sentences = [
            sentence.format(*names(3), path=path, number=chance.randrange(2, 900))
            for sentence in chance.sample(_SENTENCES, chance.randint(1, 4))
        ]
        yield {
            "project": f"project-{chance.randrange(projects)}",
            "kind": chance.choice(_KINDS),
            "content": f"{' '.join(sentences)} Seen in build {index}.",
            "tags": names(chance.randint(0, 3)),
            "paths": [path],
        }
