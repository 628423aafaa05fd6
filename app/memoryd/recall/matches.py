"""The records that one lookup matches and its filters let through, in order."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memoryd.recall.catalog import conversation_of
from memoryd.recall.corpus import Corpus, Rows
from memoryd.recall.ranking import STRENGTH_DIGITS, Ranking
from memoryd.recall.resemblance import TRANSCRIPT_KINDS, Bearing, bearing, possibly_newer, stated_at
from memoryd.recall.signals.paths import path_overlap
from memoryd.schemas.records import SHORT_TERM_KINDS, Record
from memoryd.store import queries, selection
from memoryd.store.field_cache import FieldCache
from memoryd.store.selection import Selection

LEADING = 3
"""How many of the first results bring a newer record with them, and must leave a place for a curated one."""
CLOSE_TO_BEST = 0.6
"""A result brings a newer record only if it has at least this share of the best score."""
CURATED_SHARE = 0.2
"""A curated record gets that place if it is at least this strong, as a share of the best result's strength."""

# Fetched beyond the limit, in case a few of the best turn out to be stale or superseded.
_SPARE = 10
_STEP = 0.001


class Hit(NamedTuple):
    row: int
    record: Record


class Matches:
    def __init__(
        self,
        corpus: Corpus,
        chosen: Selection,
        ranking: Ranking,
        fields: FieldCache,
        *,
        without_seqs: Collection[int] = (),
        without_kinds: Collection[str] = (),
    ) -> None:
        self._corpus = corpus
        self._chosen = chosen
        self._fields = fields
        self.ranking = ranking
        self._without_seqs = np.fromiter(without_seqs, np.int64)
        self._without_kinds = without_kinds
        self._loaded: dict[int, Record | None] = {}
        self._first: tuple[int, list[Hit]] = 0, []

    def first(self, count: int) -> list[Hit]:
        if self._first[0] < count:
            self._first = count, self._first_among(self.ranking.candidates, count)
        return self._first[1][:count]

    def first_seqs(self, count: int) -> list[int]:
        """Like `first`, without reading the records."""
        rows, seqs = self.ranking.best(self._allowed(self.ranking.candidates), count), self._corpus.column("seq")
        order = np.lexsort([seqs[rows], *(-key[rows] for key in reversed(self.ranking.order))])
        return list(map(int, seqs[rows[order[:count]]]))

    def count_with(self, others: Collection[int]) -> int:
        """How many records are either here or among the seqs `others`."""
        seqs = self._corpus.column("seq")[self._allowed(self.ranking.candidates)]
        return len(seqs) + len(others) - int(np.isin(seqs, list(others)).sum())

    def count_stronger(self, than: float) -> int:
        assert self.ranking.strength is not None
        rows = self.ranking.candidates
        return len(self._allowed(rows[self.ranking.strength[rows] > than]))

    def strength(self, hit: Hit) -> float | None:
        return None if self.ranking.strength is None else round(float(self.ranking.strength[hit.row]), STRENGTH_DIGITS)

    def on_paths(self, paths: Sequence[str], *, kind: str) -> list[int]:
        """The records of a kind that concern these paths, whatever the filters. The closest and newest first."""
        overlap, seqs = path_overlap(self._corpus, paths), self._corpus.column("seq")
        rows = np.flatnonzero(overlap)
        rows = rows[self._corpus.has_kind(rows, [kind])]
        return list(map(int, seqs[rows[np.lexsort([-seqs[rows], -overlap[rows]])]]))

    def promote(self, wanted: int) -> None:
        """Two things that no sum of signals can promise, because they depend on which records came first."""
        self._make_room_for_curated(self.first(max(wanted, LEADING))[:LEADING])
        self._bring_newer(self.first(LEADING))

    def _make_room_for_curated(self, leading: list[Hit]) -> None:
        if len(leading) < LEADING or any(hit.record.kind not in TRANSCRIPT_KINDS for hit in leading):
            return
        rows, strength = self.ranking.candidates, self.ranking.strength
        assert strength is not None
        strong = strength[rows] >= CURATED_SHARE * max(strength[leading[0].row], _STEP)
        for hit in self._first_among(rows[strong & ~self._corpus.has_kind(rows, TRANSCRIPT_KINDS)], 1):
            self._lift("curated", {hit.row: (self._score(leading[-1]) + _STEP, 0)})

    def _bring_newer(self, leading: list[Hit]) -> None:
        lifts: dict[int, tuple[float, float]] = {}
        for hit in reversed(leading):  # the best last, so that its lift is the one that stays
            if self._score(hit) >= CLOSE_TO_BEST * self._score(leading[0]):
                lifts |= self._newer_than(hit)
        if lifts:
            self._lift("newer", lifts)

    def _newer_than(self, hit: Hit) -> dict[int, tuple[float, float]]:
        """What replaces a hit goes above it and is as strong, and so on down the chain. Other news goes just below."""
        lifts: dict[int, tuple[float, float]] = {}
        latest, asked = hit, self.ranking.words
        for step in range(1, LEADING + 1):
            rows = self._not_excluded(possibly_newer(self._corpus, latest.row, latest.record))
            judged = [(bearing(one.record, latest.record, asked=asked), one) for one in self._load(rows[:_SPARE])]
            most, newer = max(judged, key=lambda one: (one[0], stated_at(one[1].record)), default=(Bearing.NONE, hit))
            if most is not Bearing.REPLACES:
                return lifts | ({newer.row: (self._score(hit) - _STEP, 0.0)} if most and not lifts else {})
            lifts[newer.row], latest = (self._score(hit) + step * _STEP, self.strength(hit) or 0), newer
        return lifts

    def _lift(self, reason: str, lifts: Mapping[int, tuple[float, float]]) -> None:
        self.ranking, self._first = self.ranking.lifted(reason, lifts), (0, [])

    def _score(self, hit: Hit) -> float:
        return float(self.ranking.order[0][hit.row])

    def _first_among(self, rows: Rows, count: int) -> list[Hit]:
        """The best few usually pass the filters, which spares testing the whole scope."""
        rows = self._not_excluded(rows)
        tried = self.ranking.best(rows, count + _SPARE)
        found = self._load(tried)
        if len(found) < count and len(tried) < len(rows):
            found = self._load(self.ranking.best(self._allowed(rows), count))
        found.sort(key=lambda hit: ([-key[hit.row] for key in self.ranking.order], hit.record.id))
        return found[:count]

    def _load(self, rows: Rows) -> list[Hit]:
        """Those of `rows` that pass the filters."""
        seqs = dict(zip(rows.tolist(), self._corpus.column("seq")[rows].tolist(), strict=True))
        if new := [seq for seq in seqs.values() if seq not in self._loaded]:
            bodies = selection.among(self._corpus.tx, self._chosen, new)
            self._loaded |= {seq: Record.model_validate_json(bodies[seq]) if seq in bodies else None for seq in new}
        return [Hit(row, record) for row, seq in seqs.items() if (record := self._loaded[seq])]

    def _not_excluded(self, rows: Rows) -> Rows:
        """By what the catalog knows."""
        corpus, filters = self._corpus, self._chosen.filters
        if len(self._without_seqs):
            rows = rows[np.isin(corpus.column("seq")[rows], self._without_seqs, invert=True)]
        if self._without_kinds:
            rows = rows[~corpus.has_kind(rows, self._without_kinds)]
        if filters.kinds:
            rows = rows[corpus.has_kind(rows, filters.kinds)]
        if filters.term:
            rows = rows[corpus.has_kind(rows, SHORT_TERM_KINDS) == (filters.term == "short")]
        return rows

    def _allowed(self, rows: Rows) -> Rows:
        """Those of `rows` that pass the filters, without reading their records."""
        rows, chosen, tx = self._not_excluded(rows), self._chosen, self._corpus.tx
        if self._has_short_session:
            return rows[np.isin(self._corpus.column("seq")[rows], self._in_session)]
        rows = rows[np.isin(self._corpus.column("seq")[rows], self._hidden, invert=True)]
        if chosen.field_tests is None:
            return rows
        if len(untested := rows[self._passes[rows] < 0]):
            seqs, archived = self._corpus.column("seq")[untested], chosen.filters.archived
            self._passes[untested] = self._fields.passing(
                tx, chosen.scope_ids, chosen.field_tests, seqs, archived=archived
            )
        return rows[self._passes[rows] > 0]

    @cached_property
    def _passes(self) -> NDArray[np.int8]:
        """For each row, whether its fields pass; -1 until they are tested."""
        return np.full(self._corpus.size, -1, np.int8)

    @cached_property
    def _hidden(self) -> list[int]:
        return selection.hidden_seqs(self._corpus.tx, self._chosen)

    @cached_property
    def _has_short_session(self) -> bool:
        """Whether the filters name a session that is quicker to read than to test like any other field."""
        if (session := self._chosen.filters.session) is None:
            return False
        threads = [conversation_of(scope_id, session) for scope_id in self._chosen.scope_ids]
        return int(np.isin(self._corpus.column("conversation"), threads).sum()) <= queries.LONG_SESSION

    @cached_property
    def _in_session(self) -> list[int]:
        """The seqs that pass all filters. A session has an index, and few records."""
        return [place.seq for place in selection.places(self._corpus.tx, self._chosen)]
