"""What in a user's memory waits for a person. Ordinary writes settle each item, so the review keeps no state."""

from memoryd.capture.given import given_in, path_hash
from memoryd.recall.lookup import Search
from memoryd.recall.pairs import NEVER_PAIRED, Found, Pairs
from memoryd.records.core import Core, Service, reads
from memoryd.schemas.kinds import EXCHANGE
from memoryd.schemas.queries import Filters, View
from memoryd.schemas.records import Record
from memoryd.schemas.review import MissingFiles, Pair, Review, ReviewCounts, ReviewRequest
from memoryd.store import queries, rows, selection
from memoryd.store.selection import Selection
from memoryd.store.transaction import Reading
from memoryd.transfer.sync.syncing import conflicts_in
from memoryd.verbs import Call, Verbs

_EXCHANGES_READ = 500
_UNCONFIRMED = {"session": {"$ne": None}, "verified_at": None, "pinned": False}


class Reviews(Service):
    def __init__(self, core: Core, search: Search) -> None:
        super().__init__(core)
        self._pairs = Pairs(search.corpus_of)

    @reads(Verbs.review)
    def review(self, tx: Reading, call: Call[ReviewRequest]) -> Review:
        request, limit = call.request, call.request.limit
        view, ages = request.model_dump(include=set(View.model_fields)), self._core.policy.stale_ages
        in_force = selection.choose(tx, Filters(**view), ages)
        from_prompts = Filters(**view, kinds=["preference"], author="user", where=_UNCONFIRMED)

        conflicts = [one for scope_id in in_force.scope_ids for one in conflicts_in(tx, scope_id)]
        conflicted = list(dict.fromkeys(one.id for one in conflicts))  # settling a record ends all its conflicts
        preferences = _newest_first(tx, selection.choose(tx, from_prompts, ages))
        pairs, not_compared = self._find_pairs(tx, in_force, request.compare)
        missing = _with_missing_files(tx, in_force)
        stale = _newest_first(tx, selection.choose(tx, Filters(**view, term="long"), ages, only_stale=True))
        return Review(
            counts=ReviewCounts(
                conflicts=len(conflicted),
                preferences=len(preferences),
                pairs=len(pairs),
                missing_files=len(missing),
                stale=len(stale),
            ),
            conflicts=[one for one in conflicts if one.id in conflicted[:limit]],
            preferences=queries.records(tx, preferences[:limit]),
            pairs=[_as_pair(tx, one) for one in pairs[:limit]],
            missing_files=missing[:limit],
            stale=[self._core.policy.marked(one, tx.now) for one in queries.records(tx, stale[:limit])],
            not_compared=not_compared,
        )

    def _find_pairs(self, tx: Reading, in_force: Selection, compare: int) -> tuple[list[Found], int]:
        """With the number of records that were not compared."""
        hidden = set(selection.hidden_seqs(tx, in_force))
        live = queries.revisions(tx, in_force.scope_ids, without_kinds=NEVER_PAIRED)
        latest_first = sorted((one for one in live if one.seq not in hidden), reverse=True)
        return self._pairs.find(tx, latest_first[:compare], latest_first), len(latest_first[compare:])


def _newest_first(tx: Reading, chosen: Selection) -> list[int]:
    return [place.seq for place in sorted(selection.places(tx, chosen), reverse=True)]


def _as_pair(tx: Reading, found: Found) -> Pair:
    older, newer = queries.records(tx, [found.older.seq, found.newer.seq])
    return Pair(older=older, newer=newer, disagree=found.disagree)


def _with_missing_files(tx: Reading, in_force: Selection) -> list[MissingFiles]:
    """As the hooks last saw them. No path is looked up here: the files may be on another machine, or not the user's."""
    recent = queries.of_kind(tx, in_force.scope_ids, EXCHANGE, limit=_EXCHANGES_READ)[:_EXCHANGES_READ]
    exchanges = queries.records(tx, [one.seq for one in reversed(recent)])
    # Only a hook in the record's own project looks for its files.
    last_seen = {(one.project, given): gone for one in exchanges for given, gone in given_in(one.metadata)}
    seqs = rows.seqs_of(tx, sorted({given for (_, given), gone in last_seen.items() if gone}))
    found = []
    for _, body in sorted(selection.among(tx, in_force, list(seqs.values())).items(), reverse=True):
        record = Record.model_validate_json(body)
        gone = last_seen.get((record.project, record.id), [])
        if paths := [path for path in record.paths if path_hash(path) in gone]:
            found.append(MissingFiles(record=record, paths=paths))
    return found
