"""Import a file: read all of it into a staging table, then write it in short batches."""

import hashlib
import io
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, TypeVar

from memoryd.errors import InvalidInputError
from memoryd.records.core import Core, Service, handles
from memoryd.records.idempotency import idempotency_key_of, idempotent_in_steps
from memoryd.records.lifetimes import Policy
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.records import Record
from memoryd.schemas.transfer import (
    PROVENANCE,
    Destination,
    Entry,
    Import,
    ImportReport,
    LineConflict,
    LineFault,
    OnProgress,
)
from memoryd.store import rows, scopes
from memoryd.store.database import Store
from memoryd.store.staging import Staged, Staging, temporary_staging
from memoryd.store.transaction import Analyzer, Writing
from memoryd.system.disk import open_to_read, spooling
from memoryd.transfer.formats.detection import format_of
from memoryd.transfer.formats.entries import Deletion, Found, Passage, Remark, Transcript, validated
from memoryd.transfer.formats.json import native
from memoryd.transfer.formats.lines import LEGACY_REMARK, BadLine
from memoryd.transfer.formats.source import Source
from memoryd.transfer.imports import documents, links, transcripts
from memoryd.transfer.imports.arrival import Arrivals, Settled
from memoryd.transfer.imports.identity import Identities, name_for_id
from memoryd.transfer.imports.merging import Outcome, PreparedEntry, merge_all
from memoryd.transfer.imports.past_retention import PastRetention
from memoryd.transfer.imports.reimport import IMPORTED_FROM, Reimport
from memoryd.transfer.imports.transcript_projects import recorded_project
from memoryd.verbs import Call, Verbs

E = TypeVar("E", bound=LineFault)

LISTED = 1_000

_BATCH_ENTRIES = 256
_BATCH_CHARACTERS = 2**20

_Placed = Found | Deletion | Remark | BadLine
_Batch = list[PreparedEntry]


class Imports(Service):
    def __init__(self, core: Core, *, pause_compaction: Callable[[], AbstractContextManager[None]]) -> None:
        super().__init__(core)
        self._pause_compaction = pause_compaction

    @handles(Verbs.import_)
    def import_(self, call: Call[Import]) -> ImportReport:
        core = self._core
        assert call.source is not None
        with _opened(call.source, spool_in=core.settings.state_dir) as file, self._pause_compaction():
            key = idempotency_key_of(call, _digest_of(file)) if call.idempotency_key else None
            work = partial(
                _import_file,
                core.store,
                core.policy,
                file,
                call.request,
                clean=core.redacted,
                on_progress=call.on_progress,
            )
            return idempotent_in_steps(core.store, key, ImportReport, work)


def _import_file(
    store: Store,
    policy: Policy,
    file: IO[bytes],
    options: Import,
    *,
    clean: Callable[[Entry], Entry],
    on_progress: OnProgress | None,
) -> ImportReport:
    source = Source(file, options.name, options.encoding, is_trusted=not options.is_confined)
    reader = format_of(source, options.format)
    report = ImportReport(format=reader.name)
    with store.read() as tx:
        renamed = scopes.former_names(tx, options.user)
    options = _with_present_limit(options, renamed)
    with temporary_staging() as staging:
        identities = Identities(options, staging, renamed)
        reimport = Reimport(options, policy, staging, identities, has_local_ids=reader.has_local_ids)
        arrivals = Arrivals(store, policy, options)
        items = arrivals.settled(chain(reader.read(source), source.remarks()))
        for said in _stage(_placed(store, items, options, report), staging, identities, clean, source):
            _list(
                report,
                report.errors if isinstance(said, BadLine) else report.remarks,
                LineFault(line=said.number, reason=said.reason),
            )
        report.skipped += arrivals.skipped

        def write(tx: Writing, batch: _Batch) -> tuple[int, list[Outcome]]:
            with tx.undone() if options.dry_run else nullcontext():
                return tx.now, merge_all(tx, batch, identities, reimport)

        done, total, past_retention = 0, staging.count(), PastRetention(policy)
        reached = Counter[tuple[str, str]]()
        batches = _batches(staging, identities, store.analyze)
        upcoming = next(batches, None)
        while batch := upcoming:
            writing = store.submit(partial(write, batch=batch))
            try:
                upcoming = next(batches, None)  # made ready while this one is written
            finally:
                wait([writing])
            now, outcomes = writing.result()
            _count(report, batch, outcomes, note=partial(past_retention.note, now=now))
            reached.update((one.record.user, one.record.project) for one in outcomes if one.result != "conflict")
            done += len(batch)
            if on_progress:
                on_progress(done, total)
    report.destinations = [
        Destination(user=user, project=project, entries=entries)
        for (user, project), entries in sorted(reached.items())[:LISTED]
    ]
    with store.read() as tx:
        report.past_retention = past_retention.count(tx)
    if report == ImportReport(format=reader.name) and source.head.strip():
        report.remarks.append(LineFault(line=1, reason=f"Read as {reader.name}, the file holds no entries."))
    if source.first_legacy_line:
        report.remarks.insert(0, LineFault(line=source.first_legacy_line, reason=f"The text {LEGACY_REMARK}"))
    return report


def _with_present_limit(options: Import, renamed: dict[tuple[str, str], str]) -> Import:
    """A key may be limited to a project by a former name."""
    if options._only and (project := options._only[1]):
        user, options = options._only[0], options.model_copy()
        options._only = user, renamed.get((user, project), project)
    return options


def _count(report: ImportReport, batch: _Batch, outcomes: list[Outcome], *, note: Callable[[Record], None]) -> None:
    for (staged, *_), (result, record, reason) in zip(batch, outcomes, strict=True):
        if result == "conflict":
            _list(report, report.conflicts, LineConflict(line=staged.line, id=record.id, reason=reason))
        else:
            setattr(report, result, getattr(report, result) + 1)
            if result != "skipped":
                note(record)


def _placed(store: Store, items: Iterable[Settled], options: Import, report: ImportReport) -> Iterator[_Placed]:
    """Resolve the entries whose identity depends on what the store holds."""
    scope = _at_present(store, options.user or options.default_user, options.project or options.default_project)
    passages = []
    for item in items:
        if isinstance(item, Passage):
            passages.append(item)
        elif isinstance(item, Found) and item.copy_of and _holds(store, scope, item.copy_of):
            report.skipped += 1
        elif isinstance(item, Transcript):
            yield from _of_transcript(store, scope, item, options, report)
        else:
            yield item
    if passages:
        yield from _of_document(store, scope, passages, options, report)


def _of_document(
    store: Store, scope: tuple[str, str], passages: list[Passage], options: Import, report: ImportReport
) -> Iterator[_Placed]:
    with store.read() as tx:
        identified = list(documents.identified(tx, scope, passages, options))
    for one in identified:
        if isinstance(one, documents.AlreadyHere):
            report.skipped += 1
        elif not isinstance(one, links.Redirects):
            yield one
        elif not options.dry_run:
            with suppress(InvalidInputError):  # each passage is refused for the same reason, and reported
                options.check_target(*scope)
                store.write(one.apply)


def _of_transcript(
    store: Store, scope: tuple[str, str], transcript: Transcript, options: Import, report: ImportReport
) -> Iterator[_Placed]:
    # What was said in one project must not reach them all for want of a name.
    if scope[1] == GLOBAL and not options.project:
        if not (project := recorded_project(transcript.folder, transcript.remote)):
            yield Remark(1, "The transcript does not say where it was recorded. Name a project to import it.")
            return
        scope = _at_present(store, scope[0], project)
    options.check_target(*scope)
    with store.read() as tx:
        identified = list(transcripts.identified(tx, scope, transcript, options.root))
    found = [one for one in identified if isinstance(one, Found)]
    report.skipped += len(identified) - len(found)
    yield from found


def _at_present(store: Store, user: str, project: str) -> tuple[str, str]:
    with store.read() as tx:
        return user, scopes.present_name(tx, user, project)


def _holds(store: Store, scope: tuple[str, str], record_id: str) -> bool:
    with store.read() as tx:
        stored = rows.by_id(tx, record_id) if record_id.isprintable() else None
    return stored is not None and (stored.record.user, stored.record.project) == scope


def _stage(
    items: Iterable[_Placed], staging: Staging, identities: Identities, clean: Callable[[Entry], Entry], source: Source
) -> Iterator[BadLine | Remark]:
    explained = {*PROVENANCE, IMPORTED_FROM}
    for item in items:
        if isinstance(item, Deletion):
            staging.drop(name_for_id(item.id))
        elif not isinstance(item, Found):
            yield item
        else:
            try:
                entry = clean(validated(item.fields))
                identities.check_target(entry)
                source.limits.check_entry(entry)
            except InvalidInputError as error:
                yield BadLine(item.number, error.detail.removeprefix("body: ") + native.upgrade_advice(item.fields))
            else:
                yield from _put(staging, identities.staged(entry, item), entry)
                if names := [name for name in entry.extra if name not in explained]:
                    explained.update(names)
                    yield Remark(item.number, native.unknown_fields(names))


def _put(staging: Staging, staged: Staged, entry: Entry) -> Iterator[Remark]:
    earlier = staging.outdated_by(staged) if entry.id or entry.key else None
    if earlier and _is_later(Entry.model_validate_json(earlier.payload), entry):  # as a union merge may leave them
        yield Remark(staged.line, f"It is not stored: the entry at line {earlier.line} is a later update of it.")
        return
    # In our own files a version is written again when it is verified or archived.
    if earlier and not (staged.version and _text_of(Entry.model_validate_json(earlier.payload)) == _text_of(entry)):
        yield Remark(earlier.line, f"It is not stored: the entry at line {staged.line} has its id or key.")
    staging.put(staged)
    for one in entry.history:
        staging.put_earlier(staged._replace(version=one.version, payload=one.model_dump_json(exclude_unset=True)))


def _is_later(one: Entry, other: Entry) -> bool:
    at, others = one.updated_at or one.created_at, other.updated_at or other.created_at
    return bool(at and others and at > others)


def _text_of(entry: Entry) -> tuple[str | None, str]:
    return entry.title, entry.content


def _batches(staging: Staging, identities: Identities, analyze: Analyzer) -> Iterator[_Batch]:
    batch: _Batch = []
    size = 0
    for staged in staging:
        entry = Entry.model_validate_json(staged.payload)
        batch.append(PreparedEntry(staged, entry, next(identities.choices(staged.name, entry)), analyze(entry)))
        size += len(staged.payload) * entry.version  # its history is written with it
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


@contextmanager
def _opened(source: str | os.PathLike[str] | IO[bytes], *, spool_in: Path) -> Iterator[IO[bytes]]:
    if isinstance(source, io.TextIOBase):
        raise InvalidInputError.at("source", 'must be opened in binary mode ("rb")')
    with ExitStack() as stack:
        file = stack.enter_context(open_to_read(Path(source))) if isinstance(source, str | os.PathLike) else source
        if not file.seekable():
            with spooling(spool_in) as spool:
                shutil.copyfileobj(file, spool)
            file = stack.enter_context(spool)
        yield file


def _digest_of(file: IO[bytes]) -> str:
    start, digest = file.tell(), hashlib.sha256()
    while block := file.read(2**20):
        digest.update(block)
    file.seek(start)
    return digest.hexdigest()
