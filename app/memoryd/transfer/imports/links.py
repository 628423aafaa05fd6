"""Turn the links of Markdown files into relations, in whichever order the files are imported.

A link by path points at the id that its file has, or will have. A link by name may mean a file in any folder, so until
one of that name is imported it points at a stand-in id, and the file's arrival redirects it.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from memoryd.recall.text import analyzer
from memoryd.records import details
from memoryd.records.change import store_version
from memoryd.schemas.records import SUPERSEDES, Record, Relation
from memoryd.schemas.values import MAX_ITEMS
from memoryd.store import postings, queries, rows, scopes
from memoryd.store.transaction import Partition, Reading, Writing
from memoryd.transfer.formats.entries import Passage, Remark
from memoryd.transfer.formats.markdown.link_syntax import Link, link_name, links_in, names_of
from memoryd.transfer.imports.dangling_links import dangling
from memoryd.transfer.imports.identity import derived_id, name_for_id
from memoryd.transfer.imports.pages import TOP, Page, digest, imported_before


class Redirects(NamedTuple):
    """For each record's id, the relations to take away, and those to put in the place of each."""

    changes: dict[str, dict[tuple[str, str], list[str]]]

    def apply(self, tx: Writing) -> None:
        for record_id, moves in self.changes.items():
            if stored := rows.by_id(tx, record_id):
                pairs = ((one.type, one.to) for one in stored.record.relations)
                moved = dict.fromkeys((pair[0], to) for pair in pairs for to in moves.get(pair, [pair[1]]))
                relations = [Relation(type=type_, to=to) for type_, to in moved][:MAX_ITEMS]
                changed = {"relations": relations, "version": stored.record.version + 1}
                store_version(tx, stored, stored.record.model_copy(update=changed), imported=stored.imported)


class Linker:
    """The links from and to one file. `folder` may be empty, and `relatives` hold the passages that it shares."""

    def __init__(self, tx: Reading, page: Page, folder: str, relatives: Sequence[str]) -> None:
        self._tx = tx
        self._page = page
        self._folder = folder
        self._origins = [page.origin, *relatives]
        self._scope_id = scopes.find(tx, *page.scope)
        self._former_names = scopes.former_names_of(tx, *page.scope)
        self._remarked: set[str] = set()

    def relations(self, passage: Passage, *, own_names: Sequence[str]) -> tuple[list[dict[str, str]], list[Remark]]:
        pairs: list[tuple[str, str]] = []
        remarks = []
        own = names_of(self._page.file, own_names)
        for link in links_in(passage.fields.get("title"), passage.fields["content"]):
            if not link.folder and link.names[0] in (own[:1] if link.is_path else own):
                continue
            target = self._target(link)
            if target is None and link.target not in self._remarked:
                self._remarked.add(link.target)
                remarks.append(Remark(passage.number, dangling(link)))
            pairs += [(link.type, to) for to in (self._ids(link, target) if target else [self._awaited(link)])]
        return [{"type": type_, "to": to} for type_, to in dict.fromkeys(pairs)][:MAX_ITEMS], remarks

    def redirects_to(self, names: Sequence[str], slots: Iterable[str]) -> Iterator[Redirects]:
        """For the stored links that mean this file: those that wait for it, or have made do with one further away."""
        if self._scope_id is None:
            return
        page, slots = self._page, list(slots)
        rivals = {one.record_id(self._tx): one for name in names for one in self._named(name) if one != page}
        by_path = self._ids_under_former_names()
        waiting = [*rivals, *by_path, *(one for name in names for one in self._stand_ins(name.rpartition("/")[2]))]
        holders = queries.linked(self._tx, [self._scope_id], ids=(), pointing_at=waiting)
        changes: dict[str, dict[tuple[str, str], list[str]]] = {}
        for record in queries.records(self._tx, [seq for seq, _ in holders]):
            held = {(one.type, one.to) for one in record.relations}
            for link in links_in(record.title, record.content):
                if set(link.names).isdisjoint(names):
                    continue
                beaten = [one for one in rivals if self._is_nearer(link, record, rivals[one])]
                ids = [page.record_id(self._tx, slot) for slot in (slots if link.type == SUPERSEDES else [TOP])]
                replaced = *self._stand_ins(link.names[0]), *by_path, *beaten
                for pair in held.intersection((link.type, to) for to in replaced):
                    changes.setdefault(record.id, {})[pair] = ids
        if changes:
            yield Redirects(changes)

    def _ids_under_former_names(self) -> set[str]:
        """What a link by path expected this file's id to be, before the project was renamed."""
        page, user = self._page, self._page.scope[0]
        ids = {derived_id((user, one), name_for_id(page.entry_id(TOP))) for one in self._former_names}
        return ids - {page.record_id(self._tx)} if ids else ids

    def _is_nearer(self, link: Link, holder: Record, rival: Page) -> bool:
        if link.is_path or set(link.names).isdisjoint(self._names(rival)):
            return False
        if link.folder:
            return self._folder.endswith(f"/{link.folder}")
        beside = [details.text(holder, "folder") or ""]
        return _closeness(link, self._page, beside) > _closeness(link, rival, beside)

    def _names(self, page: Page) -> list[str]:
        stored = rows.by_id(self._tx, page.record_id(self._tx))
        return details.texts(stored.record if stored else None, analyzer.LINK_NAMES)

    def _target(self, link: Link) -> Page | None:
        is_exact = link.is_path and bool(self._folder)
        if is_exact and link.folder:
            origins = [digest(link.folder_from(self._folder))]
        elif link.folder:  # from the top of a vault, which is this folder or one above it
            above = PurePosixPath(self._folder, self._page.file).parents
            origins = [digest(link.folder_from(str(one))) for one in above]
        else:
            origins = self._origins
        pages = (Page(self._page.scope, origin, link.file) for origin in origins)
        if stored := next(filter(None, (rows.by_id(self._tx, one.record_id(self._tx)) for one in pages)), None):
            return self._page_of(stored.record)
        named = [] if is_exact else [one for name in link.names for one in self._named(name) if one != self._page]
        return max(named, key=lambda one: _closeness(link, one, origins), default=None)

    def _named(self, name: str) -> list[Page]:
        """The files that go by this name, the first imported first."""
        if self._scope_id is None:
            return []
        partitions = (Partition(self._scope_id, archived) for archived in (False, True))
        seqs = [
            seq for one in partitions for seq in postings.fetch(self._tx, one, [analyzer.linked_as(name)])[0].tolist()
        ]
        return list(filter(None, map(self._page_of, queries.records(self._tx, sorted(seqs)))))

    def _page_of(self, record: Record) -> Page | None:
        origin = details.text(record, "folder")
        return Page(self._page.scope, origin, details.text(record, "file") or "") if origin else None

    def _ids(self, link: Link, target: Page) -> list[str]:
        """To supersede a file is to supersede every section of it."""
        before = imported_before(self._tx, target.scope, target.file) if link.type == SUPERSEDES else {}
        return [target.record_id(self._tx, slot) for slot in before.get(target.origin, [TOP])]

    def _awaited(self, link: Link) -> str:
        if link.is_path and self._folder:
            return Page(self._page.scope, digest(link.folder_from(self._folder)), link.file).record_id(self._tx)
        return self._stand_ins(link.names[0])[0]

    def _stand_ins(self, name: str) -> list[str]:
        """The first is for new links. The others were made under the project's former names."""
        user, project = self._page.scope
        return [derived_id((user, one), f"link:{name}") for one in (project, *self._former_names)]


def _closeness(link: Link, page: Page, origins: Sequence[str]) -> tuple[bool, bool]:
    """The same folder counts first, and then a file's own name before its title."""
    return page.origin in origins, link_name(page.file) == link.names[0]
