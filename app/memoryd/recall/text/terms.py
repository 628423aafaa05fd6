"""Text to search terms. Records and queries go through the same steps, here and not in the database."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

import regex

from memoryd.recall.english import words as english
from memoryd.recall.text import function_words
from memoryd.system.memo import Memo

_LONGEST_TERM = 100
_LONGEST_TAIL = 3

# Scripts written without spaces. They are indexed as overlapping pairs, since many words are two characters.
_UNSPACED = (
    r"[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]&&[\p{L}\p{M}]]"
)
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{_UNSPACED}]"
_WORD = rf"{_LETTER}+(?:'\p{{L}}{_LETTER}*)*"
_PIECE = regex.compile(
    rf"(?V1)(?P<unspaced>{_UNSPACED}+)"
    rf"|(?P<compound>{_WORD}(?:[-_./\\:@]+{_WORD})*)"
    rf"(?P<suffix>(?:\+\+|#)(?!{_LETTER})|(?<=\b[CcFf])(?:\+\+|#)(?=\d))?"
    r"|(?P<symbol>\p{Emoji_Presentation})"
)
_ASCII_COMPOUND = re.compile(r"[A-Za-z0-9]++(?:[-_./\\:@]++[A-Za-z0-9]++)*+")
_ASCII_WORD = re.compile(r"\b[A-Za-z]+\b")
_SEPARATOR = re.compile(r"[-_./\\:@]+")
_PATH_SEPARATOR = re.compile(r"[./\\:@]+")
_HUMP = regex.compile(r"(?V1)(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{3})(?=\p{N})")
# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic. In other scripts a mark
# is part of the letter.
_OPTIONAL_MARKS = regex.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0655\u0640\u00ad\u200d\u2060]"
)
# Normalising sorts each run of marks in quadratic time, and no language stacks this many.
_EXCESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
_ELIDED = regex.compile(r"^(?:[cdjlmnst]|qu|[dn]ell|all)'(?=[aehiouy]\p{L})")  # l'utilisateur, dell'utente
_JOINERS = str.maketrans("’ʼ\u200c\u2010", "''--")
_PLAIN_LETTERS = (
    _JOINERS
    | str.maketrans("øØłŁđĐı", "oOlLdDi")
    | str.maketrans({"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"})
    # Arabic letters that are typed for one another, and the shapes that Hebrew letters take at the end of a word.
    | str.maketrans("ةىیکךםןףץ", "هييكכמנפצ")
)
_ALPHABETIC = regex.compile(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
_HAN = regex.compile(r"\p{Han}")
_HIRAGANA = regex.compile(r"\p{Hiragana}+")
_LITTLE_UNSPACED = re.compile("|".join(function_words.UNSPACED.split()))
_SINGLE_CHARACTER = 0.5
"""The weight of a Chinese character in a query, beside that of the pairs that it is part of."""


def document_terms(text: str) -> list[str]:
    """Every term of a text, with repeats."""
    return [*chain.from_iterable(map(_KNOWN.__getitem__, text.split()))]


def query_terms(text: str, *, or_little_words: bool = True) -> dict[str, float]:
    """The terms of a query, each with a weight of up to 1. Little words count only if nothing else is left."""
    written = [*chain.from_iterable(map(_KNOWN_PIECES.__getitem__, text.split()))]
    weights = function_words.word_weights(written)
    terms = _weighted(zip(written, weights, strict=True))
    return terms if terms or not or_little_words else _weighted(((piece, 1.0) for piece in written), whole=True)


def as_typed(text: str) -> dict[str, str]:
    """For the term of each plain word, that word in lower case. A typing error is in the word, not in its stem."""
    return {_stem(word): word.lower() for word in _ASCII_WORD.findall(text)}


def _pieces_of(chunk: str) -> list[str]:
    """With their accents, by which little words are told from others."""
    text = _OPTIONAL_MARKS.sub("", _normalised("NFKC", chunk)[: 4 * len(chunk) + 20]).translate(_JOINERS)
    return [piece[0] for piece in _PIECE.finditer(text)]


_KNOWN_PIECES = Memo(_pieces_of, longest=60, most=10_000)


def _weighted(written: Iterable[tuple[str, float]], *, whole: bool = False) -> dict[str, float]:
    terms: dict[str, float] = {}
    for word, weight in written:
        for term, share in (_query_word(word, whole=True) if whole else _QUERY_WORDS[word]) if weight else ():
            terms[term] = max(terms.get(term, 0), weight * share)
    return terms


def _query_word(word: str, *, whole: bool = False) -> list[tuple[str, float]]:
    found: list[tuple[str, float]] = []
    for piece in _PIECE.finditer(fold(_without_ending(word))):
        run = piece["unspaced"]
        found += _unspaced_query(run, whole) if run else ((term, 1.0) for term in _piece_terms([piece]))
    return [(term, share) for term, share in found if share]


_QUERY_WORDS = Memo(_query_word, longest=60, most=10_000)


def _unspaced_query(run: str, whole: bool) -> Iterator[tuple[str, float]]:
    """Stretches that are all little words count for nothing, and those that run into one for little."""
    little = {place for found in _LITTLE_UNSPACED.finditer(run) for place in range(*found.span()) if not whole}
    for start, size in _stretches(run):
        term, within = run[start : start + size], len(little.intersection(range(start, start + size)))
        if size == 1:
            yield term, 0 if within else 1 if len(run) == 1 else _SINGLE_CHARACTER * _is_a_word(run, start)
        elif within or _HIRAGANA.fullmatch(term) or (size == 2 < len(run) and _ALPHABETIC.match(term)):
            yield term, function_words.DOUBTFUL * (within < size)
        else:
            yield term, 1


def _is_a_word(run: str, place: int) -> bool:
    """A Chinese character often is, and so is a Korean syllable that only a particle follows."""
    return bool(_HAN.match(run, place)) or (place == 0 and run[1:] in function_words.KOREAN_PARTICLES)


def _stretches(run: str) -> Iterator[tuple[int, int]]:
    """The start and size of each term of an unspaced run. In an alphabet, a pair says too little."""
    for size in (2, 1, 3) if _ALPHABETIC.match(run) else (2, 1):
        yield from ((start, size) for start in range(len(run) - size + 1))


def fold(text: str) -> str:
    """Drop the differences that people do not type reliably, except case."""
    if text.isascii():
        return text
    # One ligature can stand for eighteen letters; the cut keeps the work in proportion to the text.
    spelt_out = _normalised("NFKD", text)[: 4 * len(text) + 20]
    return _normalised("NFC", _OPTIONAL_MARKS.sub("", spelt_out)).translate(_PLAIN_LETTERS)


def _normalised(form: Literal["NFC", "NFKC", "NFKD"], text: str) -> str:
    return unicodedata.normalize(form, _EXCESS_MARKS.sub(r"\1", text))


def _terms(chunk: str) -> tuple[str, ...]:
    word = chunk.strip('.,;:!?()"`')
    if _is_plain(word):
        return (_stem(word)[:_LONGEST_TERM],)
    if _ASCII_COMPOUND.fullmatch(word):
        return _trimmed(_compound_terms(word, ""))
    return _piece_terms(_PIECE.finditer(fold(chunk)))


def _is_plain(word: str) -> bool:
    """Most words have nothing to fold or split, and can skip the patterns."""
    return word.isascii() and (word.isdigit() or (word.isalpha() and (word.islower() or word.istitle())))


def _piece_terms(pieces: Iterable[regex.Match[str]]) -> tuple[str, ...]:
    terms: list[str] = []
    for piece in pieces:
        if run := piece["unspaced"]:
            terms += [run[start : start + size] for start, size in _stretches(run)]
        elif compound := piece["compound"]:
            terms += _compound_terms(compound, piece["suffix"] or "")
            if "'" in compound and (base := _without_ending(compound)) != compound:
                terms.append(_stem(base))
        else:
            terms.append(piece["symbol"])
    return _trimmed(terms)


def _trimmed(terms: Iterable[str]) -> tuple[str, ...]:
    return tuple([term[:_LONGEST_TERM] for term in terms if term])


_KNOWN = Memo(_terms, longest=60, most=50_000)


def _compound_terms(compound: str, suffix: str) -> list[str]:
    """A word; or for an identifier or a path, its parts and the whole, so that an exact mention ranks first."""
    terms, names = [], _PATH_SEPARATOR.split(compound)
    if suffix:
        *names, last = _SEPARATOR.split(compound)
        terms.append(last.casefold().replace("'", "") + suffix)  # c++ and c# are not c
    for name in names:
        terms += _NAME_TERMS[name]
    if len(names) > 1:
        terms += _path_forms(compound.casefold().replace("'", "").replace("\\", "/"))
        if len(names) == 2 and compound.endswith(".js"):
            terms.append(_stem("".join(names)))  # Node.js is also nodejs
    return terms


def _name_forms(name: str) -> list[str]:
    if _is_plain(name):
        return [name]
    words = [[part for part in _HUMP.split(word) if part] for word in _SEPARATOR.split(name)]
    parts = [part for word in words for part in word]
    if len(parts) < 2:
        return parts
    joined = ["".join(parts)]  # MAX_POOL, maxPool and max-pool are one name
    for word in words:
        joined += ["".join(word), "".join(word).rstrip("0123456789")]  # GitHub-hosted holds github, OAuth2 oauth
    return parts + sorted(set(joined).difference(parts))


_NAME_TERMS = Memo(lambda name: tuple(map(_stem, _name_forms(name))), longest=60, most=20_000)


def _path_forms(path: str) -> list[str]:
    """The whole, and a file's last few segments without any `:line`, since people name it from different roots."""
    *folders, last = path.rsplit("/", _LONGEST_TAIL)
    segments = [*folders, last.partition(":")[0]]
    tails = ["/".join(segments[-count:]) for count in range(1, _LONGEST_TAIL + 1)] if "." in segments[-1] else []
    return [*dict.fromkeys([form[-_LONGEST_TERM:] for form in (path, *tails)])]


def _stem(word: str) -> str:
    if word.isdigit():
        return word
    return english.stem(_ELIDED.sub("", word.casefold()) if "'" in word else word.casefold()).replace("'", "")


def _without_ending(word: str) -> str:
    """Turkish and Finnish set an ending off with an apostrophe: Ankara'da, 1990'lar."""
    base, _, ending = word.partition("'")
    is_ending = len(base) > 1 and ending.isalpha() and ending.islower() and ending not in english.CONTRACTIONS
    return base if is_ending and not _ELIDED.match(word.casefold()) else word
