"""What a search box needs of a lookup: finishing the word being typed, and showing where each result matched."""

from collections import Counter
from collections.abc import Collection

import regex

from memoryd.recall.corpus import Caches, Corpus
from memoryd.recall.text.passages import passage
from memoryd.recall.text.terms import document_terms, query_terms
from memoryd.schemas.queries import Highlight, LookupRequest, Match
from memoryd.schemas.records import Record
from memoryd.store import scans, scopes
from memoryd.store.transaction import Reading

PASSAGE_LENGTH = 280
MOST_COMPLETIONS = 5
# These bound the work of one keystroke. docs/recall.md names them.
RECORDS_SEARCHED = 20_000
CHARACTERS_READ = 50_000
_RECORDS_READ = 200

_WORD = regex.compile(r"[\p{L}\p{M}\p{N}]+(?:['’]\p{L}+)*|\p{Emoji_Presentation}")
_LAST_WORD = regex.compile(r"(?r)[\p{L}\p{M}\p{N}]{2,}\Z")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


def completed(tx: Reading, caches: Caches, request: LookupRequest) -> LookupRequest:
    """The request, with words added that finish its last one."""
    words = _completions(tx, caches, request)
    return request.model_copy(update={"query": " ".join([request.text, *words])}) if words else request


def highlight(matches: list[Match], terms: Collection[str]) -> None:
    for match in matches:
        match.highlight = _highlight(match, terms)


def _completions(tx: Reading, caches: Caches, request: LookupRequest) -> list[str]:
    """The commonest words that start with the query's last, unless that is a stored word already."""
    last = _LAST_WORD.search(request.query or "")
    if last is None or _UNSPACED.search(last[0]):
        return []
    start, terms = last[0].lower(), list(query_terms(last[0]))
    scope_ids = scopes.visible(tx, request)
    corpus = Corpus(tx, caches, scope_ids, archived=request.archived)
    if not corpus.size or all(map(len, corpus.holding(terms).values())):
        return []
    bodies = scans.bodies_with(
        tx, scope_ids, start, archived=request.archived, among=RECORDS_SEARCHED, limit=_RECORDS_READ
    )
    starting = regex.compile(rf"(?<![\p{{L}}\p{{M}}\p{{N}}]){regex.escape(start)}[\p{{L}}\p{{M}}\p{{N}}]{{1,60}}")
    words: Counter[str] = Counter()
    for record in map(Record.model_validate_json, bodies):
        words.update(starting.findall(f"{_labels(record)} {record.content[:CHARACTERS_READ]}".lower()))
    return [word for word, _ in words.most_common(MOST_COMPLETIONS)]


def _highlight(record: Record, terms: Collection[str]) -> Highlight:
    content = record.content[:CHARACTERS_READ]
    shown = (content and passage(content, terms, fits=lambda text: len(text) <= PASSAGE_LENGTH)) or ""
    words: list[str] = []
    for word in dict.fromkeys(_WORD.findall(f"{shown} {_labels(record)}")):
        if held := [term for term in document_terms(word) if term in terms]:
            # With no spaces a "word" is a whole phrase, of which only the matching characters are wanted.
            longest = max(map(len, held))
            words += (
                [term for term in held if term in word and len(term) == longest] if _UNSPACED.search(word) else [word]
            )
    return Highlight(passage=shown, words=list(dict.fromkeys(words)))


def _labels(record: Record) -> str:
    return " ".join([record.title or "", record.key or "", *record.tags, *record.paths])[:CHARACTERS_READ]
