"""The words that a partition holds, and which of them may be forms of a word in a query.

Inflections, compounds and attached articles all leave a long stretch of a word as it was. Looking for it among the
stored words needs no setting and no grammar, and unlike an index of letter groups it costs a write nothing.
"""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, takewhile
from operator import eq
from typing import NamedTuple

import regex

from memoryd.recall.english.words import stems
from memoryd.store import changes, postings, reindex, scans
from memoryd.store.transaction import Partition, Reading
from memoryd.system.sized_cache import SizedCache

WORDS_KEPT = 200_000
"""About 7 MB."""
SHORTEST_SHARED = 3
TYPO = 0.7
"""The similarity of a word that is one slip of the finger away."""

_LONGEST_WORD = 40
_WORD = regex.compile(r"(?V1)[[\p{L}\p{M}]--[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+")
_MOST_CHANGES = 20_000
_START = 2  # letters
_PARTITION_OVERHEAD_WORDS = 20
_LEAST_SIMILARITY = 0.35
# What a letter outside the shared stretch takes from the similarity. Most languages inflect at the end of a word.
_COST_AFTER, _COST_BEFORE = 0.08, 0.7
# A stored word that lacks part of the query's is a worse sign than one that adds to it.
_COST_IN_QUERY = 1.5
_LONGEST_PREFIX = 3  # in Arabic and Hebrew, which attach "the", "and" and "in" to the front of a word


class Form(NamedTuple):
    similarity: float
    """Under 1, which is the word itself."""
    word: str
    shared: int
    """The length of the stretch that it has in common with the query's word, or 0 for a typing error."""


class Vocabulary:
    """Words are only ever added. One that no record holds any more finds nothing in the index, and so does no harm.

    They are kept as lines of text, which take a fifth of the memory of a set.
    """

    def __init__(self) -> None:
        self.position = 0
        self.outdated_below = 0
        self.lock = threading.Lock()
        self._count = 0
        self._by_start: dict[str, str] = {}
        self._lines = "\n"
        self._letters: frozenset[str] = frozenset()

    def __len__(self) -> int:
        return self._count

    def __contains__(self, word: str) -> bool:
        return f"\n{word}\n" in self._by_start.get(word[:_START], "")

    def add(self, tokens: Iterable[str]) -> None:
        new = sorted(token for token in set(tokens) if can_have_forms(token) and token not in self)
        for start, words in groupby(new, key=lambda word: word[:_START]):
            self._by_start[sys.intern(start)] = self._by_start.get(start, "\n") + "\n".join(words) + "\n"
        self._count += len(new)
        self._letters = self._letters.union(*new)
        self._lines += "".join(f"{word}\n" for word in new)

    def forms_of(self, word: str) -> Iterator[Form]:
        """Stored words that start with a stretch of this one, or hold most of it further in. One may come twice."""
        prefixing = "\u0590" <= word[0] <= "\u06ff"
        for start in range(len(word) - SHORTEST_SHARED + 1):
            rest = word[start:]
            at_front = start <= _LONGEST_PREFIX * prefixing
            least = rest[: SHORTEST_SHARED + (not at_front)]
            places = [(one, 0) for one in self._starting(least)]
            if at_front and len(rest) >= (shortest := SHORTEST_SHARED + (not prefixing)):
                places += self._holding(rest[: max(shortest, len(rest) - 2)])
            for other, at in places:
                shared = sum(takewhile(bool, map(eq, rest, other[at:])))
                before = (_COST_IN_QUERY * start + at) * (_COST_AFTER if prefixing else _COST_BEFORE)
                after = (_COST_IN_QUERY * (len(rest) - shared) + len(other) - at - shared) * _COST_AFTER
                # The first letters in common may be chance. Arabic and Hebrew leave out vowels, so theirs say more.
                telling = shared - 2 + prefixing
                if other != word and (similarity := 0.95 * telling / (telling + before + after)) >= _LEAST_SIMILARITY:
                    yield Form(similarity, other, shared)

    def typos_of(self, word: str) -> list[Form]:
        """The terms of words with a letter more, fewer or different, or two swapped. Few slips are in the first."""
        letters = [letter for letter in self._letters if ord(letter) >> 8 == ord(word[0]) >> 8]
        edits = {word[1] + word[0] + word[2:]}
        for place in range(1, len(word) + 1):
            head, tail = word[:place], word[place:]
            edits.update((head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]))
            edits.update([head + letter + rest for letter in letters for rest in (tail, tail[1:])])
        return [Form(TYPO, other, 0) for other in set(stems(edits)) if other in self]

    def _starting(self, stretch: str) -> Iterator[str]:
        lines, end = self._by_start.get(stretch[:_START], ""), 0
        while start := lines.find(f"\n{stretch}", end) + 1:
            yield lines[start : (end := lines.index("\n", start))]

    def _holding(self, stretch: str) -> Iterator[tuple[str, int]]:
        """Each word that has the stretch after its first letter, and where."""
        lines, at = self._lines, 0
        while (at := lines.find(stretch, at + 1)) > 0:
            if (start := lines.rfind("\n", 0, at) + 1) < at:
                yield lines[start : lines.index("\n", at)], at - start


class Vocabularies:
    """Those of the partitions that lookups needed most recently. Each is read from the index when first needed."""

    def __init__(self) -> None:
        self._kept: SizedCache[tuple[int, Partition], Vocabulary] = SizedCache(WORDS_KEPT)

    def current(self, tx: Reading, partitions: Sequence[Partition], head: int) -> list[Vocabulary]:
        found = [self._current(tx, partition, head) for partition in partitions]
        self._kept.trim(spare=len(partitions))
        return found

    def _current(self, tx: Reading, partition: Partition, head: int) -> Vocabulary:
        scope_ids = [partition.scope_id]
        key, outdated = (tx.epoch, partition), reindex.outdated_below(tx, scope_ids)
        vocabulary = self._kept.get(key)
        # Words that a new analyser spells differently are read in once it has been through the whole scope.
        if vocabulary is None or (vocabulary.outdated_below and not outdated):
            vocabulary = Vocabulary()
            vocabulary.outdated_below = outdated
            self._kept.put(key, vocabulary, 0)  # at once, so that lookups that come meanwhile wait for this reading
        with vocabulary.lock:
            if vocabulary.position < head:
                touched = None
                if vocabulary.position:
                    touched = changes.touched_in(tx, scope_ids, vocabulary.position, limit=_MOST_CHANGES)
                seqs = scans.seqs_in(tx, scope_ids, archived=partition.archived) if touched is None else sorted(touched)
                vocabulary.add(postings.tokens_of(tx, partition, seqs))
                vocabulary.position = head
        self._kept.put(key, vocabulary, len(vocabulary) + _PARTITION_OVERHEAD_WORDS)
        return vocabulary


def can_have_forms(term: str) -> bool:
    """True of words. Not of numbers, paths, marked tokens, or the stretches of scripts without spaces."""
    return SHORTEST_SHARED <= len(term) <= _LONGEST_WORD and _WORD.fullmatch(term) is not None
