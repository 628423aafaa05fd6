"""The vectors of a scope, or of a pool of scopes, in memory, checked against the database at each lookup."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.embeddings.models import Vectors
from memoryd.store import changes, vectors
from memoryd.store.transaction import Reading
from memoryd.system.sized_cache import SizedCache

STORED_AS = "<f2"
BYTES_KEPT = 512 * 2**20

_GONE = -1
_MOST_CHANGES = 50_000


class Block(NamedTuple):
    seqs: NDArray[np.int64]
    """The record of each row. A long record has several rows."""
    rows: Vectors


class Matrix(NamedTuple):
    """In blocks, so that a new vector does not cost a copy of all the others."""

    position: int = 0
    serial: int = 0
    blocks: tuple[Block, ...] = ()

    @property
    def size(self) -> int:
        return sum(block.rows.nbytes for block in self.blocks) + 1_000


class Matrices:
    def __init__(self, dimensions: int) -> None:
        self._dimensions = dimensions
        self._kept: SizedCache[tuple[int, Sequence[int]], Matrix] = SizedCache(BYTES_KEPT)

    def current(self, tx: Reading, parts: Sequence[Sequence[int]], head: int) -> list[Matrix]:
        matrices = []
        for scope_ids in parts:
            matrix = self._kept.get((tx.epoch, scope_ids)) or Matrix()
            matrices.append(matrix := self._with_new(tx, scope_ids, _without_gone(tx, scope_ids, matrix, head)))
            self._kept.put((tx.epoch, scope_ids), matrix, matrix.size)
        self._kept.trim(spare=len(parts))
        return matrices

    def _with_new(self, tx: Reading, scope_ids: Sequence[int], matrix: Matrix) -> Matrix:
        serial, blocks = matrix.serial, list(matrix.blocks)
        while page := vectors.later(tx, scope_ids, after=serial):
            serial = page[-1][0]
            rows = np.frombuffer(b"".join(data for _, _, data in page), STORED_AS).reshape(-1, self._dimensions)
            passages = [len(data) // rows[0].nbytes for _, _, data in page]
            blocks.append(Block(np.repeat([seq for _, seq, _ in page], passages), rows.astype(np.float32)))
            # Like carrying in binary addition: few blocks, and each row is copied only a few times.
            while len(blocks) > 1 and len(blocks[-1].seqs) >= len(blocks[-2].seqs):
                seqs, rows = map(np.concatenate, zip(*blocks[-2:], strict=True))
                blocks[-2:] = [Block(seqs[seqs != _GONE], rows[seqs != _GONE])]
        return Matrix(matrix.position, serial, tuple(blocks))


def _without_gone(tx: Reading, scope_ids: Sequence[int], matrix: Matrix, head: int) -> Matrix:
    if not matrix.blocks or matrix.position >= head:
        return matrix._replace(position=max(matrix.position, head))
    touched = changes.touched_in(tx, scope_ids, matrix.position, limit=_MOST_CHANGES)
    if touched is None:
        return Matrix(position=head)
    gone = list(touched - vectors.present(tx, sorted(touched), up_to=matrix.serial))
    blocks = [Block(np.where(np.isin(seqs, gone), _GONE, seqs), rows) for seqs, rows in matrix.blocks] if gone else None
    return Matrix(head, matrix.serial, tuple(blocks or matrix.blocks))
