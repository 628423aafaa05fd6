"""What SQLite takes without a thought: long index entries, and queries with no plan to go wrong."""

import random
from functools import partial

import pytest

from memoryd import MemorydError
from memoryd.schemas.queries import Extent
from memoryd.schemas.values import MAX_INTEGER
from memoryd.store import meta, rows, scans
from tests.contents import load

pytestmark = pytest.mark.postgres


def wide(length):
    """Four bytes a character, and nothing to compress."""
    return "".join(map(chr, random.Random(length).choices(range(0x20000, 0x2A6D0), k=length)))


def test_the_longest_names_fit_in_every_index(memory):
    scope = {"user": wide(200), "project": wide(200)}
    fields = {"kind": wide(200), "key": wide(400), "session": wide(400), "content": wide(900), "pr_number": MAX_INTEGER}
    relations = [{"type": wide(200), "to": wide(400)}]
    assert load(memory, [{"format_version": 1, "id": wide(400), "relations": relations, **scope, **fields}]).imported
    assert memory.lookup(wide(900), **scope).results[0].id == wide(400)


def test_a_value_that_is_too_large_is_not_taken_for_an_outage(memory):
    with pytest.raises(Exception, match="index row") as failure:
        memory._store.write(lambda tx: meta.put(tx, wide(1_000), 1))
    assert not isinstance(failure.value, MemorydError)


def rows_read_by(work, tx):
    count = "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relid = 'records'::regclass"
    before = tx.connection.exec_driver_sql(count).scalar()
    assert work(tx)
    return tx.connection.exec_driver_sql(count).scalar() - before


def fill(memory):
    """100 projects of 30 records."""
    for turn in range(3):
        memory.add_batch([{"content": f"{turn} {n}", "project": str(n % 100)} for n in range(1_000)])


def test_a_plan_made_for_a_small_store_finds_a_key_without_reading_other_scopes(memory):
    for number in range(20):
        memory.upsert(str(number), key="k")
    fill(memory)

    def by_key(tx):
        return rows.by_key(tx, user="default", project="global", kind="note", key="k")

    assert memory._store.write(partial(rows_read_by, by_key)) == 1


def test_the_export_of_a_project_reads_no_other(memory, sql):
    fill(memory)
    sql.execute("ANALYZE records, scopes")
    with memory._store.read() as tx:
        assert rows_read_by(lambda tx: list(scans.texts_in(tx, Extent(user="default", project="99"))), tx) < 100
