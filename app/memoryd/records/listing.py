"""Listing records: a page in some order, and the cursor that leads to the next."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from memoryd.errors import InvalidInputError
from memoryd.records.core import Core, Service, reads
from memoryd.records.read import PAGE_CHARACTERS, as_read, cursor_of, place_of
from memoryd.schemas.queries import Listing, Order, Page
from memoryd.schemas.records import Record
from memoryd.schemas.where import operator_hint
from memoryd.store import selection
from memoryd.store.field_cache import FieldCache, is_kept
from memoryd.store.field_values import passing, passing_bodies, paths_in
from memoryd.store.selection import Listed, Place, Selection
from memoryd.store.transaction import Reading, chunks
from memoryd.system.clock import to_micros
from memoryd.verbs import Call, Verbs

_READ_AT_A_TIME = 101  # a thousand records can be a gigabyte
_CURSOR_ENDINGS: dict[Order, str] = {"newest": "", "oldest": ".o", "updated": ".u"}
_WALKED_FIRST = 3
"""How many times so many are read in order, before a `where` that few pass is tested on the whole scope."""


class Listings(Service):
    @reads(Verbs.list)
    def list(self, tx: Reading, call: Call[Listing]) -> Page:
        return page(tx, self._core, call.request)


def page(tx: Reading, core: Core, listing: Listing) -> Page:
    equal = {"key": listing.key, "fingerprint": listing.fingerprint}
    chosen = selection.choose(tx, listing, core.policy.stale_ages, only_stale=listing.only_stale, **equal)
    found = Page(records=[], next_cursor=None, hint=operator_hint(listing.metadata))
    size, last = 0, None
    for place, body in _in_order(tx, core.store.fields, chosen, listing):
        if last and (len(found.records) == listing.limit or size >= PAGE_CHARACTERS):
            found.next_cursor = cursor_of(last) + _CURSOR_ENDINGS[listing.order]
            break
        record = Record.model_validate_json(body)
        if listing.as_of is None:
            found.records.append(as_read(tx, core.policy, record, listing))
        else:
            found.records.append(core.policy.marked(record, to_micros(listing.as_of)))
        size, last = size + len(body), place
    return found


def _in_order(tx: Reading, fields: FieldCache, chosen: Selection, listing: Listing) -> Iterator[Listed]:
    after = _place_in(listing.cursor, listing.order) if listing.cursor else None
    as_of = to_micros(listing.as_of) if listing.as_of else None
    limit = _READ_AT_A_TIME if chosen.where else min(listing.limit + 1, _READ_AT_A_TIME)
    for walked in count():
        # The time of the last update has no index.
        if as_of is None and (listing.order == "updated" or (chosen.where and walked == _WALKED_FIRST)):
            yield from _by_columns(tx, fields, chosen, listing, after)
            return
        some = selection.page(tx, chosen, listing.order, limit=limit, after=after, as_of=as_of)
        passes = passing_bodies(chosen.where, [one.body for one in some]) if chosen.where else [True] * len(some)
        yield from (one for one, passed in zip(some, passes, strict=True) if passed)
        if len(some) < limit:
            return
        after = some[-1].place


def _place_in(cursor: str, order: Order) -> Place:
    place, dot, ending = cursor.partition(".")
    if dot + ending != _CURSOR_ENDINGS[order]:
        raise InvalidInputError.at("cursor", "is not a next_cursor from an earlier page in this order")
    return place_of(place)


def _by_columns(
    tx: Reading, fields: FieldCache, chosen: Selection, listing: Listing, after: Place | None
) -> Iterator[Listed]:
    by = ("updated_at" if listing.order == "updated" else "created_at",)
    condition = chosen.field_tests if chosen.field_tests and is_kept(chosen.field_tests) else None
    found = [np.zeros((2, 0), np.int64)]
    paths = {by, *(paths_in(condition) if condition else ())}
    for columns in fields.columns(tx, chosen.scope_ids, paths, archived=listing.archived):
        times = np.stack([columns[by].number.astype(np.int64), columns[by].seq])
        found.append(times[:, passing(condition, times[1], columns)] if condition else times)
    sign = 1 if listing.order == "oldest" else -1
    at, seqs = sign * np.concatenate(found, axis=1)
    if after:
        later = (at > sign * after.at) | ((at == sign * after.at) & (seqs > sign * after.seq))
        at, seqs = at[later], seqs[later]
    order = np.lexsort([seqs, at])
    for some in chunks(range(len(order)), _READ_AT_A_TIME):
        places = [Place(sign * int(at[index]), sign * int(seqs[index])) for index in order[some]]
        bodies = selection.among(tx, chosen, [place.seq for place in places])
        yield from (Listed(place, bodies[place.seq]) for place in places if place.seq in bodies)
