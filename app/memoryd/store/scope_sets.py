"""Statements about any number of scopes. A user may have thousands, and a read of them all must not ask for each."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import ClauseElement, ColumnElement, String, bindparam
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from memoryd.store.transaction import Prepared, Reading

FEW = 8
"""Up to so many scopes are named one by one, which lets the database read each in the order of an index."""

InScopes = Callable[[Any], ColumnElement[Any]]


class _IsListed(FunctionElement[Any]):
    inherit_cache = True


@compiles(_IsListed, "sqlite")
def _on_sqlite(element: _IsListed, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(one, **options) for one in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({ids}))"


@compiles(_IsListed, "postgresql")
def _on_postgres(element: _IsListed, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(one, **options) for one in element.clauses)
    return f"{column} = ANY((SELECT CAST(translate({ids}, '[]', '{{}}') AS bigint[]))::bigint[])"


def is_listed(column: Any, parameter: str) -> ColumnElement[Any]:
    """Whether the column holds one of the ids in a single parameter, which `listed` makes."""
    return _IsListed(column, bindparam(parameter, type_=String))


def listed(ids: Sequence[int]) -> str:
    return json.dumps(ids)


class ByScopes:
    """A prepared statement that runs once for each of a few scopes, or once for many."""

    def __init__(self, build: Callable[[InScopes], ClauseElement]) -> None:
        self._for_one = Prepared(build(lambda column: column == bindparam("scope_id")))
        self._for_many = Prepared(build(lambda column: is_listed(column, "scope_ids")))

    def rows(self, tx: Reading, scope_ids: Sequence[int], /, **values: Any) -> Sequence[Any]:
        if len(scope_ids) > FEW:
            return tx.rows(self._for_many, scope_ids=listed(scope_ids), **values)
        return [row for one in scope_ids for row in tx.rows(self._for_one, scope_id=one, **values)]
