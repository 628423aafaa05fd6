"""What the user once said on the subject of a prompt: remarks, and instructions for which the start had no room."""

from collections import Counter

from memoryd.agents.hooks import entries
from memoryd.agents.hooks.entries import Entry
from memoryd.agents.hooks.keeping import MOST_PREFERENCES
from memoryd.agents.hooks.visit import Record, Visit
from memoryd.capture.exchanges import asked_and_reply, typed_by_user
from memoryd.capture.instructions import replaces
from memoryd.capture.prose import shortened
from memoryd.capture.remarks import REMARK, Remark, Subject, remarks_in, subject_for_remarks, terms_of, words_in
from memoryd.schemas.kinds import EXCHANGE
from memoryd.system.text import made_storable

_MOST = 2
_LONGEST_PROMPT = 1_000
_CANDIDATES = 20
_RECENT, _MOST_USES = 60, 6
"""A term is everyday in a project if more than a few of its recent exchanges begin with text that holds it."""
_MOST_READ = 1_000


def at_prompt(visit: Visit) -> str:
    prompt = shortened(made_storable(typed_by_user(visit.event.text)), _LONGEST_PROMPT)
    subject = subject_for_remarks(prompt)
    if len(subject.terms) < subject.needed:
        return ""
    query = " ".join([prompt, *sorted(words_in(subject.terms))])
    told = set(visit.seen.told.lines())

    def lookup(kind: str, *tags: str) -> list[Record]:
        found = visit.call("lookup", query=query, kinds=[kind], tags=list(tags), limit=_CANDIDATES)["results"]
        return [one for one in found if one["session"] != visit.event.session and f"own {one['session']}" not in told]

    instructions = [one for one in lookup("preference") if one["id"] not in told and entries.is_instruction(one)]
    said = [(one, Remark(one["content"], is_likely=True)) for one in instructions]
    for record in lookup(EXCHANGE, REMARK):
        said += [(record, remark) for remark in remarks_in(asked_and_reply(record["content"])[0])]
    # The best are chosen before the told are dropped, or asking again would bring ever weaker matches.
    chosen = [_entry(*one) for one in _best(visit, subject, said) if one[0]["id"] not in told]
    return entries.told(visit, {"": chosen})


def _best(visit: Visit, subject: Subject, said: list[tuple[Record, Remark]]) -> list[tuple[Record, Remark]]:
    fitting = [(record, remark) for record, remark in said if subject.calls_for(remark)]
    if not fitting:  # as for most prompts, which are spared the calls below
        return []
    everyday = _everyday_terms(visit)
    fitting = [(record, remark) for record, remark in fitting if subject.calls_for(remark, everyday=everyday)]
    preferences = visit.call("list", kinds=["preference"], limit=MOST_PREFERENCES)["records"] if fitting else []
    words = [(one["created_at"], one["content"]) for one in preferences]
    words += [(record["created_at"], remark.text) for record, remark in said]
    current = [
        (record, remark)
        for record, remark in fitting
        if not any(at > record["created_at"] and replaces(later, remark.text) for at, later in words)
    ]
    return sorted(current, key=lambda one: -len(subject.terms & terms_of(one[1].text)))[:_MOST]


def _everyday_terms(visit: Visit) -> set[str]:
    recent = visit.call("list", kinds=[EXCHANGE], limit=_RECENT)["records"]
    uses = Counter(term for one in recent for term in terms_of(one["content"][:_MOST_READ]))
    return {term for term, times in uses.items() if times > _MOST_USES}


def _entry(record: Record, remark: Remark) -> Entry:
    if record["kind"] != EXCHANGE:
        return entries.note(record)
    return Entry(record, f'The user once said, perhaps only of the task then in hand: "{remark.text}"')
