"""The full-text index: for each partition, which records hold which token.

The database keeps the lists and nothing more. Each token carries its partition as a prefix, so the cost of a search
follows the scope and not the store. Scoring happens in `recall`, with the scope's own statistics, and so comes
out the same on both databases.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from memoryd.store.postgres import gin
from memoryd.store.sqlite import fts5
from memoryd.store.transaction import Partition, Reading, Writing, chunks

Seqs = NDArray[np.int64]


class _Index(Protocol):
    def remove(self, tx: Writing, seqs: Sequence[int]) -> None: ...

    def add(self, tx: Writing, documents: Sequence[tuple[int, str]]) -> None:
        """Each is a seq and its tokens, with spaces between."""

    def fetch(self, tx: Reading, tokens: Sequence[str]) -> list[Seqs]: ...

    def documents(self, tx: Reading, seqs: Sequence[int]) -> Sequence[tuple[int, str]]:
        """As they were added."""

    def count(self, tx: Reading) -> int: ...

    def clear(self, tx: Writing) -> None: ...


_PREFIX = re.compile("[0-9]+[:/]")
_INDEXES: dict[str, _Index] = {"sqlite": fts5, "postgresql": gin}


def apply(tx: Writing) -> None:
    """Apply the transaction's pending changes to the index."""
    outdated: set[int] = set()
    latest: dict[int, tuple[Partition, Collection[str]] | None] = {}
    for change in tx.pending:
        if change.op not in ("verify", "publish", "retract", "move"):
            if change.op != "add" and change.seq not in latest:
                outdated.add(change.seq)
            latest[change.seq] = change.indexed
    # FTS5 starts a new segment whenever a rowid is lower than the last, so sort them.
    index = _INDEXES[tx.dialect]
    index.remove(tx, sorted(outdated))
    index.add(tx, [(seq, _joined(*indexed)) for seq, indexed in sorted(latest.items()) if indexed])


def fetch(tx: Reading, partition: Partition, tokens: Sequence[str]) -> list[Seqs]:
    """For each token, the records in the partition that hold it, in ascending order."""
    prefix = _prefix(partition)
    return _INDEXES[tx.dialect].fetch(tx, [prefix + token for token in tokens])


def tokens_of(tx: Reading, partition: Partition, seqs: Sequence[int]) -> set[str]:
    """Every token that those of these records which are in the partition hold."""
    found: set[str] = set()
    for some in chunks(seqs):
        found.update(" ".join(tokens for _, tokens in _INDEXES[tx.dialect].documents(tx, some)).split(" "))
    prefix = _prefix(partition)
    return {token.removeprefix(prefix) for token in found if token.startswith(prefix)}


def tokens_by_record(tx: Reading, seqs: Sequence[int]) -> Iterator[tuple[int, list[str]]]:
    for some in chunks(seqs):
        for seq, joined in _INDEXES[tx.dialect].documents(tx, some):
            prefix = _PREFIX.match(joined)
            assert prefix
            yield seq, joined[prefix.end() :].split(f" {prefix[0]}")


def count(tx: Reading) -> int:
    """The number of pairs of a token and a record, in all partitions."""
    return _INDEXES[tx.dialect].count(tx)


def clear(tx: Writing) -> None:
    """Empty the index, whatever state it is in."""
    _INDEXES[tx.dialect].clear(tx)


def _prefix(partition: Partition) -> str:
    return f"{partition.scope_id}{'/' if partition.archived else ':'}"


def _joined(partition: Partition, tokens: Collection[str]) -> str:
    prefix = _prefix(partition)
    return prefix + f" {prefix}".join(tokens)
