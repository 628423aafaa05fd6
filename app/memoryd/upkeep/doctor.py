"""Check the database, the index and the files against each other, and make again whatever is derived."""

import math
import shutil
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from memoryd.config import Settings
from memoryd.errors import StorageError
from memoryd.recall.text import analyzer
from memoryd.schemas.reports import Diagnosis, Finding
from memoryd.store import checks, reindex
from memoryd.store.database import Store
from memoryd.store.sqlite import db_file
from memoryd.store.transaction import chunks
from memoryd.upkeep.backups import database_of, mirror_of, open_store, require_database, staging_folder
from memoryd.upkeep.mirror_check import Difference

_MOST_NAMED = 20
_WAY_BACK = (
    "Nothing was changed. Stop memoryd, and either restore a backup, or start an empty database and run "
    "`memoryd import` on the `files` folder in the state folder."
)


class _Fault(NamedTuple):
    part: Literal["index", "files"]
    details: list[str]
    repair: Callable[[], object]


def examine(settings: Settings, *, repair: bool) -> Diagnosis:
    """Safe beside a running server. Nothing is repaired from a database that is itself at fault."""
    database = database_of(settings)
    if database:
        require_database(database)
    with db_file.in_use(database) if database else nullcontext():
        if database and (damage := db_file.damage_in(database)):
            return _damaged(settings, database, [damage])
        with open_store(settings) as store:
            store.remove_detached()
            store.catch_up_index(seconds=math.inf)  # an upgrade that is under way is no fault
            with store.read() as tx:
                found = checks.inspect_records(tx, analyzer.analyze)
            if found.damage:
                return _damaged(settings, database, found.damage)
            faults = [*_in_index(store, found), *_in_files(store, settings)]
            if database and (staging := staging_folder(database)).exists():
                faults.append(
                    _Fault("files", [f"An interrupted restore left {staging}."], partial(shutil.rmtree, staging))
                )
            for fault in faults if repair else ():
                fault.repair()
    return Diagnosis(
        status="ok" if not faults else "repaired" if repair else "repairable",
        records=found.records,
        findings=[Finding(part=fault.part, detail=detail) for fault in faults for detail in fault.details],
        set_aside=_set_aside(settings),
    )


def _damaged(settings: Settings, database: Path | None, reasons: list[str]) -> Diagnosis:
    named = reasons[:_MOST_NAMED] + [f"{len(reasons) - _MOST_NAMED} more"] * (len(reasons) > _MOST_NAMED)
    detail = f"{database or 'The database'} is damaged: {'; '.join(named)}. {_WAY_BACK}"
    findings = [Finding(part="database", detail=detail)]
    return Diagnosis(status="damaged", records=None, findings=findings, set_aside=_set_aside(settings))


def _set_aside(settings: Settings) -> list[Path]:
    return sorted(settings.state_dir.glob("*set-aside-*"))


def _in_index(store: Store, found: checks.Inspection) -> Iterator[_Fault]:
    def refile() -> None:
        for some in chunks(found.misfiled):
            store.write(partial(checks.refile, seqs=list(some)))

    if not _index_agrees(store):
        yield _Fault("index", ["The search index does not match the records."], partial(store.write, reindex.rebuild))
    if found.misfiled:
        detail = f"Records whose filters or relations do not match their text: {len(found.misfiled)}."
        yield _Fault("index", [detail], refile)
    if found.leftovers:
        detail = f"Relations, vectors or duplicate keys that belong to no record: {found.leftovers}."
        yield _Fault("index", [detail], partial(store.write, checks.drop_leftovers))


def _index_agrees(store: Store) -> bool:
    try:
        with store.read() as tx:
            return checks.index_agrees(tx, analyzer.analyze)
    except StorageError as error:
        if error.code != "index_damaged":
            raise
        return False


def _in_files(store: Store, settings: Settings) -> Iterator[_Fault]:
    if (mirror := mirror_of(store, settings)) is None:
        return
    differences = mirror.differences()
    if differences is None:
        detail = f"{settings.state_dir / 'files'} is missing, or was not written by this database."
        yield _Fault("files", [detail], partial(mirror.follow, wait=600))
    elif differences:
        yield _Fault("files", [*map(_described, differences)], partial(mirror.mend, differences))


def _described(difference: Difference) -> str:
    if difference.partition is None:
        return f"{difference.path} belongs to no project of this store."
    counts = {
        "records missing": difference.missing,
        "records that the database lacks or has otherwise": difference.unknown,
        "unreadable lines": difference.unreadable,
    }
    return f"{difference.path}: {'; '.join(f'{name}: {count}' for name, count in counts.items() if count)}."
