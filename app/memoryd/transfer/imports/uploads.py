"""Import folders that a browser sends, by the rules of `memoryd import FOLDER`.

The browser first lists every file, and is told which to send. So a project's code never leaves its machine.
"""

import hashlib
import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.project.names import ProjectNames
from memoryd.records.core import Core
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.transfer import Import, ImportReport
from memoryd.schemas.uploads import MAX_LISTED, MAX_LISTING_BYTES, TOO_MANY, FileReport, Note, Upload, UploadReport
from memoryd.store import scopes
from memoryd.store.database import Store
from memoryd.system.json_text import holds_more_values, parse_json
from memoryd.transfer.imports import documents
from memoryd.transfer.imports.file_set import FileSet, refused
from memoryd.transfer.imports.import_folder import MARKDOWN, Input, Unread, inputs_at, places_in_project
from memoryd.transfer.imports.listed_paths import Listing
from memoryd.transfer.imports.pages import Slots, Text, digest, imported_before
from memoryd.transfer.imports.transcript_projects import as_path, project_called, projects_by_name
from memoryd.verbs import Call, Verbs

_MOST_NOTES = 1_000
_ANOTHER = (
    "Files of these names were imported before, but say something else, so both are kept. To update those instead, "
    "import with on_conflict=replace."
)
_THE_SAME = "Taken for a later state of what was imported under this name. Any text that it replaces is in history."


def import_upload(core: Core, body: IO[bytes], options: Import, names: ProjectNames) -> UploadReport:
    listing, report = _listing_in(body), UploadReport()
    groups = _groups(cast("Path", listing.top()), report)
    inputs = [one for group in groups.values() for one in group]
    for one in inputs:
        one.open(options.encoding).close()
    if listing.missed:
        return UploadReport(wanted=sorted(listing.missed))
    files = FileSet(inputs, options)
    own = {} if options.is_for_one_project else projects_by_name(inputs, files.origins, names)
    for path in files.origins.keys() & own.keys() if options.project is None else ():
        if names.overlap({own[path], as_path(files.origins[path].folder).name}, core.settings.capture_except):
            report.unread.append(Note(path=str(path), reason=f"capture is turned off for {own[path]}"))
    passed_over = {one.path for one in report.unread}
    for top, group in groups.items():
        usual = options.named("default_project") or _project_of(top, set(names.stored.values()))
        projects = {one: own.get(one.path, usual) for one in group if str(one.path) not in passed_over}
        folders, guess = _folders(core.store, projects, options, is_alone=len(group) == 1 and not top.name)
        reports = [
            _imported(core, one, files, options, folder=folders[one], default_project=projects[one])
            for one in files.inputs
            if one in projects
        ]
        report.files += reports
        if guess == _ANOTHER or (guess and any(one.updated for one in reports)):
            report.notes.append(Note(path=top.name, reason=guess))
    for path, earlier in files.conflicts.items():
        report.notes.append(Note(path=str(path), reason=f"It contradicts {earlier}, which is kept."))
    del report.unread[_MOST_NOTES:]
    return report


def _imported(core: Core, one: Input, files: FileSet, options: Import, **place: str | None) -> FileReport:
    on_conflict = "keep" if one.path in files.conflicts else options.on_conflict
    particular = options.model_copy(update=place | {"name": one.name, "on_conflict": on_conflict})
    try:
        with one.open(options.encoding) as file:
            report: ImportReport = core.run(Call(Verbs.import_, particular, source=file))
    except (InvalidInputError, TooLargeError) as error:
        report = refused(error)
    report.remarks = files.lasting_remarks(one, report)
    return FileReport(path=str(one.path), **vars(report))


def _listing_in(body: IO[bytes]) -> Listing:
    line = body.readline(MAX_LISTING_BYTES).decode(errors="replace")
    if body.tell() == MAX_LISTING_BYTES or holds_more_values(line, MAX_LISTED):
        raise TooLargeError(TOO_MANY)
    try:
        fields = parse_json(line, problem="must begin with a line of JSON that lists the files")
    except ValueError as error:
        raise InvalidInputError.at("body", str(error)) from None
    upload = Upload.parse(fields)
    listing = Listing(upload.paths, upload.sent, body)
    if listing.end != body.seek(0, os.SEEK_END):
        raise InvalidInputError.at("body", "is not as long as the files that it lists")
    return listing


def _groups(top: Path, report: UploadReport) -> dict[Path, list[Input]]:
    """What to read of each folder. Files that came by themselves make one group, under `top`."""
    groups = defaultdict(list)
    for path in sorted(top.iterdir()):
        if path.is_dir() and (places := places_in_project(path)):
            read = ", ".join(str(one.relative_to(path)) for one in places)
            report.notes.append(Note(path=str(path), reason=f"It is a project's root, so only these are read: {read}."))
        try:
            found = inputs_at(path)
        except InvalidInputError as error:
            report.notes.append(Note(path=str(path), reason=f"It {error.detail.removeprefix(f'{path}: ')}."))
            continue
        for one in found:
            if isinstance(one, Unread):
                report.unread.append(Note(path=str(one.path), reason=one.reason))
            else:
                groups[path if path.is_dir() else top].append(one)
    return groups


def _project_of(top: Path, known: Collection[str]) -> str:
    """With none chosen, a project's root gives its name, as it would to the command run there."""
    is_a_root = top.name and not top.name.startswith(".") and places_in_project(top) is not None
    return (is_a_root and project_called(top.name, known)) or GLOBAL


def _folders(
    store: Store, projects: dict[Input, str], options: Import, *, is_alone: bool
) -> tuple[dict[Input, str | None], str]:
    """The `folder` of each file in a group, and what to say if that was a guess.

    A browser does not say where a folder is, and every project's is called `memory-bank`. So its Markdown must tell
    whether it was imported before. A file that came alone may be of any folder, and is left to the import's own guess.
    """
    user = options.user or options.default_user
    pages = [one for one in projects if one.name.lower().endswith(MARKDOWN)]
    others = {one: _folder_of_its_own(one, options) for one in projects.keys() - pages}
    if is_alone or not pages:
        return dict.fromkeys(pages) | others, ""
    passages = {one: found for one in pages if (found := one.passages(options))}
    with store.read() as tx:
        present = {one: scopes.present_name(tx, user, options.project or projects[one]) for one in pages}
        known = {one: imported_before(tx, (user, present[one]), found[0].file) for one, found in passages.items()}
        former = scopes.former_names_of(tx, user, project := present[pages[0]])
    # A place names its project, so that two folders stay apart when their projects are merged.
    earlier = {place: texts for name in (project, *former) for place, texts in _namesakes(name, known)}
    # Judged as one text, since two projects may well have a file that is nearly the same.
    now = [
        _in(one, Text(each.fields.get("title", ""), each.fields["content"]))
        for one in passages
        for each in passages[one]
    ]
    scores = {place: documents.likeness(texts, now) for place, texts in earlier.items()}
    best = max(scores, key=scores.__getitem__, default=None)
    if best and (scores[best] >= documents.SAME_EDITION or options.on_conflict == "replace"):
        place, guess = best, _THE_SAME
    else:
        place, guess = next(one for one in _places(project) if one not in earlier), _ANOTHER if earlier else ""
    return {**{one: _folder_at(place, one) for one in pages}, **others}, guess


def _places(project: str) -> Iterator[str]:
    return (f"/uploaded/{digest(project, number)}" for number in count())


def _folder_at(place: str, one: Input) -> str:
    return posixpath.normpath(f"{place}/{one.folder}")


def _namesakes(project: str, known: dict[Input, dict[str, Slots]]) -> Iterator[tuple[str, list[Text]]]:
    """Each place from which files of these paths were imported, with what they said."""
    for place in _places(project):
        slots = {one: origins.get(digest(_folder_at(place, one)), {}) for one, origins in known.items()}
        if not any(slots.values()):
            return
        yield place, [_in(one, text) for one in slots for text in slots[one].values()]


def _in(one: Input, text: Text) -> Text:
    return text._replace(title=f"{one.path} {text.title}")


def _folder_of_its_own(one: Input, options: Import) -> str:
    """The other formats recognise a file that has moved, so a new place for each text lets none overwrite another."""
    with one.open(options.encoding) as file:
        return f"/uploaded/{hashlib.file_digest(cast('Any', file), 'sha256').hexdigest()}"
