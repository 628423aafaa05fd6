"""Embed records by following the change log, and compare queries with them."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from memoryd.config import Settings
from memoryd.recall.corpus import Corpus, filling_caches
from memoryd.recall.embeddings.matrix import STORED_AS
from memoryd.recall.embeddings.models import Vectors
from memoryd.recall.embeddings.runner import BATCH, Loaded, Runner
from memoryd.recall.embeddings.splitting import PASSAGE_CHARACTERS, passages_of
from memoryd.recall.relevance import Similarity
from memoryd.schemas.queries import Extent
from memoryd.store import changes, meta, vectors
from memoryd.store.database import Store
from memoryd.store.rows import Stored
from memoryd.store.transaction import Reading, Writing

_POSITION = "embedding_position"
_BACKFILL_BELOW = "embedding_backfill_below"


class Embedder:
    def __init__(self, store: Store, settings: Settings, model: str) -> None:
        self._store = store
        self._runner = Runner(model, settings)
        self._threshold = settings.embedding_min_similarity
        self._unsaved: dict[str, bytes] = {}
        """The vectors of a batch's passages so far. They outlast a pause, or a rate limit could stop all progress."""
        self._unsaved_signature = ""

    def pending(self, tx: Reading, extent: Extent) -> int:
        return vectors.count_lacking(tx, extent, setting=self._runner.setting_hash)

    def lag(self, tx: Reading) -> int:
        return changes.head(tx) - meta.number(tx, _POSITION)

    def follow(self, *, seconds: float = 1.0) -> bool:
        """The background job's turn. True if there is more to do."""
        self._runner.has_job = True
        return self._work(seconds=seconds)

    def finish(self, *, seconds: float) -> None:
        """Before a short-lived process exits. The model is loaded only if there is something to embed."""
        with self._store.read() as tx:
            idle = not self.pending(tx, Extent())
        if not idle:
            self._work(seconds=seconds)

    def similarity(self, corpus: Corpus, query: str) -> Callable[[], Similarity | None]:
        """Start to embed the query. The result is None when meaning cannot be had, and keywords alone must do."""
        loaded = self._runner.ready()
        if loaded is None or vectors.signature(corpus.tx) != loaded.signature or not any(map(str.isalnum, query)):
            return lambda: None
        return partial(self._compare, corpus, loaded, self._runner.start_query(loaded, query[:PASSAGE_CHARACTERS]))

    def _compare(self, corpus: Corpus, loaded: Loaded, wait: Callable[[], Vectors | None]) -> Similarity | None:
        if (embedded := wait()) is None:
            return None
        cosines = corpus.zeros()
        with filling_caches():
            matrices = loaded.matrices.current(corpus.tx, [part.scope_ids for part in corpus.parts], corpus.head)
        for (_, catalog, start, _), matrix in zip(corpus.parts, matrices, strict=True):
            for seqs, rows in matrix.blocks:
                places = np.searchsorted(catalog.seq, seqs)
                here = catalog.seq.take(places, mode="clip") == seqs
                # Row by row: `@` would start threads that go on spinning, and slow the model for the next lookup.
                products = np.vecdot(rows, embedded[0])[here].astype(np.float64)
                # Rounded, because the last bits of a product depend on the processor.
                np.maximum.at(cosines, places[here] + start, products.round(4))
        return Similarity(cosines, self._threshold)

    def _work(self, *, seconds: float) -> bool:
        """Work on the backlog for up to about this long. True if the time ran out first."""
        loaded = self._runner.load()
        deadline = time.monotonic() + seconds
        with self._store.lease("embeddings") as ours:
            while ours and self._step(loaded):
                if time.monotonic() >= deadline:
                    return True
        return False

    def _step(self, loaded: Loaded) -> bool:
        """Embed one batch: fresh changes first, then older records that have no vector. False when there are none."""
        with self._store.read() as tx:
            same_model = vectors.signature(tx) == loaded.signature
            batch = changes.after(tx, meta.number(tx, _POSITION), limit=BATCH) if same_model else None
            below = meta.number(tx, _BACKFILL_BELOW)
            if batch:
                due = vectors.lacking_among(tx, [change.seq for change in batch])
                cursor = (_POSITION, batch[-1].position)
            elif batch is not None and below:
                due = vectors.lacking_below(tx, below, limit=BATCH)
                cursor = (_BACKFILL_BELOW, due[-1].seq if due else 0)
            elif batch is not None:
                return False
        if batch is None:
            self._store.write(lambda tx: self._start_afresh(tx, loaded))
            return True
        embedded = self._embed_records(loaded, due)

        def save(tx: Writing) -> None:
            vectors.save(tx, embedded)
            meta.put(tx, *cursor)

        self._store.write(save)
        return True

    def _start_afresh(self, tx: Writing, loaded: Loaded) -> None:
        if vectors.signature(tx) != loaded.signature:
            vectors.start_over(tx, signature=loaded.signature, setting=self._runner.setting_hash)
        meta.put(tx, _POSITION, changes.head(tx))
        meta.put(tx, _BACKFILL_BELOW, 2**63 - 1)

    def _embed_records(self, loaded: Loaded, due: list[Stored]) -> list[tuple[Stored, bytes]]:
        passages = [passages_of(one.record, fits=loaded.model.fits) for one in due]
        texts = dict.fromkeys(text for some in passages for text in some)
        earlier = self._unsaved if self._unsaved_signature == loaded.signature else {}
        found = self._unsaved = {text: earlier[text] for text in texts if text in earlier}
        self._unsaved_signature = loaded.signature
        while some := [text for text in texts if text not in found][: self._runner.batch_size]:
            found.update(zip(some, map(bytes, self._runner.embed_records(loaded, some).astype(STORED_AS)), strict=True))
        self._unsaved = {}
        return [(one, b"".join(found[text] for text in some)) for one, some in zip(due, passages, strict=True)]
