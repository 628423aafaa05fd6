"""Conversations: the messages that share a session."""

from memoryd.recall.context.rendering import one_line
from memoryd.records.core import Service, reads
from memoryd.records.read import cursor_of, place_of
from memoryd.schemas.records import Record
from memoryd.schemas.threads import Thread, ThreadPage, ThreadsRequest
from memoryd.store import queries, scopes, threads
from memoryd.store.selection import Place
from memoryd.store.transaction import Reading
from memoryd.system.clock import from_micros
from memoryd.verbs import Call
from memoryd.verbs.threads import ThreadVerbs

_LONGEST_TITLE = 80
_TURNS_TO_TITLE_FROM = 8
_NOT_THE_USER = ("assistant", "ai", "model", "system", "developer", "tool", "function")


class Threads(Service):
    @reads(ThreadVerbs.list)
    def list(self, tx: Reading, call: Call[ThreadsRequest]) -> ThreadPage:
        request = call.request
        before = place_of(request.cursor) if request.cursor else None
        scope_ids = scopes.visible(tx, request)
        heads = threads.heads(tx, scope_ids, archived=request.archived, limit=request.limit + 1, before=before)
        page = heads[: request.limit]
        return ThreadPage(
            threads=[_thread(tx, head, archived=request.archived) for head in page],
            next_cursor=cursor_of(Place(page[-1].created_at, page[-1].seq)) if len(heads) > len(page) else None,
        )


def _thread(tx: Reading, head: threads.Head, *, archived: bool) -> Thread:
    count, first_at = threads.size(tx, head.scope_id, head.session, archived=archived)
    seqs = threads.first_turns(tx, head.scope_id, head.session, archived=archived, limit=_TURNS_TO_TITLE_FROM)
    opening = queries.records(tx, seqs)
    return Thread(
        session=head.session,
        project=opening[0].project,
        title=one_line(_title(opening), _LONGEST_TITLE),
        messages=count,
        first_at=from_micros(first_at),
        last_at=from_micros(head.created_at),
    )


def _title(opening: list[Record]) -> str:
    """An author may be a person's name, so the user is whoever has no other role."""
    users_first = sorted(opening, key=lambda turn: (turn.author or "").casefold() in _NOT_THE_USER)
    texts = (opening[0].title or "", *(turn.content for turn in users_first))
    return next(filter(str.strip, texts), "")
