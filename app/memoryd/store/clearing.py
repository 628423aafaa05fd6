"""The queries behind a clear."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import func, select

from memoryd.schemas.queries import Term
from memoryd.store import rows, selection
from memoryd.store.conditions import LIVE_OR_ARCHIVED, Shape, in_scope, narrowing
from memoryd.store.scope_sets import is_listed, listed
from memoryd.store.scopes import Scope
from memoryd.store.tables import RECORDS
from memoryd.store.transaction import Prepared, Reading, named


class Matching:
    """The records of some scopes that match a clear's filters, whether live, stale, superseded or archived."""

    def __init__(
        self,
        tx: Reading,
        scopes: Sequence[Scope],
        *,
        session: str | None,
        kinds: Sequence[str],
        term: Term | None,
        among: Sequence[int] | None,
    ) -> None:
        """`among` is the seqs that passed a `where`."""
        self.scopes = scopes
        self._tx = tx
        kinds = selection.kinds_as_stored(tx, [scope.id for scope in scopes], kinds)
        self._values = {"session": session, "among": listed(among or []), **named("kind", kinds)}
        shape = Shape(scopes=1, kinds=len(kinds), term=term, equal=() if session is None else ("session",))
        here = in_scope(RECORDS, shape), LIVE_OR_ARCHIVED
        wanted = *here, *narrowing(RECORDS, shape), *([] if among is None else [is_listed(RECORDS.c.seq, "among")])
        self._total = Prepared(select(func.count()).where(*here))
        self._count = Prepared(select(func.count()).where(*wanted))
        self._handles = Prepared(rows.HANDLES.where(*wanted))
        self._others = Prepared(select(RECORDS.c.seq).where(*here).except_(select(RECORDS.c.seq).where(*wanted)))
        self._is_narrowed = len(wanted) > len(here)

    def count(self) -> int:
        return sum(map(self.count_in, self.scopes))

    def count_in(self, scope: Scope) -> int:
        return int(self._rows(self._count, scope)[0][0])

    def total_in(self, scope: Scope) -> int:
        """With those that do not match."""
        return int(self._rows(self._total, scope)[0][0])

    def handles_in(self, scope: Scope) -> list[rows.Handle]:
        return sorted(rows.Handle(*row) for row in self._rows(self._handles, scope))

    def others_in(self, scope: Scope) -> list[int]:
        """The seqs of those that do not match."""
        return [row[0] for row in self._rows(self._others, scope)] if self._is_narrowed else []

    def _rows(self, statement: Prepared, scope: Scope) -> Sequence[Any]:
        return self._tx.rows(statement, **self._values, **named("scope", [scope.id]))
