"""Import a file: read all of it into a staging table, then write it in short batches."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import pairwise
from typing import IO, TypeVar

from memoryd.errors import InvalidInputError
from memoryd.files.identity import Identities, name_for_id
from memoryd.files.merging import Outcome, merge
from memoryd.formats import jsonl
from memoryd.formats.lines import BadLine, read_lines
from memoryd.retention.policy import Policy
from memoryd.schemas.transfer import Entry, Import, ImportReport, LineConflict, LineFault
from memoryd.store.database import Store
from memoryd.store.staging import Staged, Staging
from memoryd.store.transaction import Writing

E = TypeVar("E", bound=LineFault)

LISTED = 1_000

_BATCH_ENTRIES = 250
_BATCH_CHARACTERS = 2**20

_Batch = list[tuple[Staged, Entry]]


def import_file(
    store: Store, policy: Policy, file: IO[bytes], options: Import, *, clean: Callable[[Entry], Entry]
) -> ImportReport:
    report = ImportReport(format="jsonl")
    with closing(Staging()) as staging:
        identities = Identities(options, staging)
        for bad in _stage(file, staging, identities, clean):
            _list(report, report.errors, LineFault(line=bad.number, reason=bad.reason))

        def write(tx: Writing, batch: _Batch) -> tuple[int, list[Outcome]]:
            return tx.now, [merge(tx, staged, entry, identities, options.on_conflict) for staged, entry in batch]

        for batch in _batches(staging):
            now, outcomes = store.write(partial(write, batch=batch))
            for (staged, _), (result, record, reason) in zip(batch, outcomes, strict=True):
                if result == "conflict":
                    _list(report, report.conflicts, LineConflict(line=staged.line, id=record.id, reason=reason))
                    continue
                setattr(report, result, getattr(report, result) + 1)
                report.past_retention += result != "skipped" and policy.is_past_retention(record, now)
    return report


def _stage(
    file: IO[bytes], staging: Staging, identities: Identities, clean: Callable[[Entry], Entry]
) -> Iterator[BadLine]:
    for item in jsonl.read(read_lines(file)):
        if isinstance(item, BadLine):
            yield item
        elif isinstance(item, jsonl.Deletion):
            staging.drop(name_for_id(item.id))
        else:
            try:
                entry = clean(_validated(item))
            except InvalidInputError as error:
                yield BadLine(item.number, error.detail.removeprefix("body: "))
            else:
                staging.put(identities.staged(entry, item))


def _validated(found: jsonl.Found) -> Entry:
    entry = Entry.parse(found.fields)
    if any(earlier.version >= later.version for earlier, later in pairwise([*entry.history, entry])):
        raise InvalidInputError.at("history", "must hold versions in rising order, all below the record's own")
    return entry


def _batches(staging: Staging) -> Iterator[_Batch]:
    batch: _Batch = []
    size = 0
    for staged in staging:
        batch.append((staged, Entry.model_validate_json(staged.payload)))
        size += len(staged.payload)
        if len(batch) == _BATCH_ENTRIES or size > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _list(report: ImportReport, listed: list[E], item: E) -> None:
    if len(listed) < LISTED:
        listed.append(item)
    else:
        report.unlisted += 1
