"""Import folders that a browser sends, by the rules of `memoryd import FOLDER`.

The browser first lists every file, and is told which to send. So a project's code never leaves its machine.
"""

import hashlib
import os
import posixpath
import textwrap
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from memoryd.errors import InvalidInputError, TooLargeError
from memoryd.project.names import ProjectNames
from memoryd.records.core import Core
from memoryd.schemas.names import GLOBAL
from memoryd.schemas.transfer import Import, ImportReport
from memoryd.schemas.uploads import MAX_LISTED, MAX_LISTING_BYTES, TOO_MANY, FileReport, Note, Upload, UploadReport
from memoryd.store import scopes
from memoryd.store.database import Store
from memoryd.system.json_text import holds_more_values, parse_json
from memoryd.transfer.formats.entries import Passage
from memoryd.transfer.formats.json.json_values import MAX_DOCUMENT
from memoryd.transfer.imports import documents
from memoryd.transfer.imports.file_set import FileSet, refused
from memoryd.transfer.imports.import_folder import MARKDOWN, Input, Unread, inputs_at, places_in_project
from memoryd.transfer.imports.listed_paths import Listing
from memoryd.transfer.imports.pages import Slots, Text, digest, imported_before
from memoryd.transfer.imports.transcript_projects import as_path, project_called, projects_by_name
from memoryd.verbs import Call, Verbs

_MOST_NOTES = 1_000
_QUOTED = 160
_ANOTHER = (
    "Files of these names were imported before, but say something else, so both are kept. To update those instead, "
    "import with on_conflict=replace."
)
_THE_SAME = "Taken for a later state of what was imported under this name. Any text that it replaces is in history."


class _Plan(NamedTuple):
    """Where the files of one group go."""

    projects: dict[Input, str]
    folders: dict[Input, str | None]
    guess: str = ""
    """What to say, if the folders are a guess."""
    doubt: str = ""
    """What the guess could overwrite, if it is wrong."""


def import_upload(core: Core, body: IO[bytes], options: Import, names: ProjectNames) -> UploadReport:
    (upload, listing), report = _read(body), UploadReport()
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
    plans = {}
    for top, group in groups.items():
        usual = options.named("default_project") or _project_of(top, set(names.stored.values()))
        projects = {one: own.get(one.path, usual) for one in group if str(one.path) not in passed_over}
        is_alone = len(group) == len(projects) == 1 and not top.name and group[0].name.lower().endswith(MARKDOWN)
        plans[top] = (_plan_alone if is_alone else _plan)(core.store, projects, options, is_update=upload.is_update)
    if doubts := [Note(path=top.name, reason=plan.doubt) for top, plan in plans.items() if plan.doubt]:
        return UploadReport(doubts=doubts)
    for top, (projects, folders, guess, _) in plans.items():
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


def _read(body: IO[bytes]) -> tuple[Upload, Listing]:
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
    return upload, listing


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


def _plan(store: Store, projects: dict[Input, str], options: Import, *, is_update: bool | None) -> _Plan:
    """A browser does not say where a folder is, and every project's is called `memory-bank`.

    Its Markdown can show that a folder is new. It cannot tell an edited folder from another made from the same
    template, so the user is asked.
    """
    user = options.user or options.default_user
    pages = [one for one in projects if one.name.lower().endswith(MARKDOWN)]
    others = {one: _folder_of_its_own(one, options) for one in projects.keys() - pages}
    if not pages:
        return _Plan(projects, {**others})
    passages = _passages(pages, options)
    with store.read() as tx:
        present = {one: scopes.present_name(tx, user, options.project or projects[one]) for one in pages}
        known = {one: imported_before(tx, (user, present[one]), found[0].file) for one, found in passages.items()}
        former = scopes.former_names_of(tx, user, project := present[pages[0]])
    # A place names its project, so that two folders stay apart when their projects are merged.
    earlier = {place: texts for name in (project, *former) for place, texts in _namesakes(name, known)}
    # Judged as one text, since two projects may well have a file that is nearly the same.
    now = [_in(one, documents.text_of(each)) for one in passages for each in passages[one]]
    scores = {place: documents.likeness(texts, now) for place, texts in earlier.items()}
    # Folders made from one template are all alike, so of those it is the one that would lose the fewest sections.
    alike = [place for place in scores if scores[place] >= documents.SAME_EDITION]
    closest = min(alike, key=lambda place: (len(_lost(earlier[place], now)), -scores[place]), default=None)
    best = closest or max(scores, key=scores.__getitem__, default=None)
    guess = doubt = ""
    if best and (options.on_conflict == "replace" or (closest and is_update is not False)):
        place, guess = best, _THE_SAME
        if is_update is None and options.on_conflict != "replace":
            doubt = _doubt(project, earlier[best], now)
    else:
        place = next(one for one in _places(project) if one not in earlier)
        guess = _ANOTHER if earlier and is_update is None else ""
    return _Plan(projects, {**{one: _folder_at(place, one) for one in pages}, **others}, guess, doubt)


def _plan_alone(store: Store, projects: dict[Input, str], options: Import, *, is_update: bool | None) -> _Plan:
    """A page that came alone may be of any folder. It is left to the import's own guess, once the user agrees."""
    [(page, project)], user = projects.items(), options.user or options.default_user
    if is_update is False:
        return _Plan(projects, {page: _folder_of_its_own(page, options)})
    if is_update or options.on_conflict == "replace" or not (passages := page.passages(options)):
        return _Plan(projects, {page: None})
    with store.read() as tx:
        project = scopes.present_name(tx, user, options.project or project)
        earlier = [list(slots.values()) for slots in imported_before(tx, (user, project), passages[0].file).values()]
    now = [documents.text_of(one) for one in passages]
    best = max(earlier, key=lambda texts: documents.likeness(texts, now), default=[])
    is_alike = documents.likeness(best, now) >= documents.SAME_EDITION
    return _Plan(projects, {page: None}, doubt=_doubt(project, best, now) if is_alike else "")


def _passages(pages: Iterable[Input], options: Import) -> dict[Input, list[Passage]]:
    """They are held together, so together they have the limit of one document."""
    passages, size = {}, 0
    for one in pages:
        if found := one.passages(options):
            passages[one] = found
        if (size := size + sum(len(each.fields["content"]) for each in found)) > MAX_DOCUMENT:
            raise TooLargeError(f"A folder may hold {MAX_DOCUMENT // 2**20} MB of Markdown. Import it in parts.")
    return passages


def _lost(before: list[Text], now: list[Text]) -> list[Text]:
    """The sections that an update could overwrite. There are none if sections were only added, or only removed."""
    kept = set(before) & set(now)
    return [] if kept.issuperset(now) else [text for text in before if text not in kept]


def _doubt(project: str, before: list[Text], now: list[Text]) -> str:
    if not (lost := _lost(before, now)):
        return ""
    example = textwrap.shorten(lost[0].content or lost[0].title, _QUOTED, placeholder="…")
    return (
        f"An earlier import into {project} had this name. It differs from this one in {len(lost):,} of "
        f"{len(before):,} sections, such as “{example}”"
    )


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
