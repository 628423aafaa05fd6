"""Text to search terms. Records and queries go through the same steps, here and not in the database."""

import re
import threading
import unicodedata
from collections.abc import Iterable
from itertools import chain
from typing import Literal

import regex
import Stemmer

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
_SEPARATOR = re.compile(r"[-_./\\:@]+")
_PATH_SEPARATOR = re.compile(r"[./\\:@]+")
_HUMP = regex.compile(r"(?V1)(?<=[\p{Ll}\p{N}])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{L}{3})(?=\p{N})")
# Latin, Greek and Cyrillic accents, and the optional vowels of Hebrew and Arabic. In other scripts a mark
# is part of the letter.
_OPTIONAL_MARKS = regex.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u064b-\u0652\u0640\u00ad\u200d\u2060]"
)
# Normalising sorts each run of marks in quadratic time, and no language stacks this many.
_EXCESS_MARKS = regex.compile(r"([\p{M}\uff9e\uff9f]{30})[\p{M}\uff9e\uff9f]+")
_ELIDED = regex.compile(r"^(?:[cdjlmnst]|qu|[dn]ell|all)'(?=[aehiouy]\p{L})")  # l'utilisateur, dell'utente
_PLAIN_LETTERS = str.maketrans("’ʼøØłŁđĐı\u200c\u2010", "''oOlLdDi--") | str.maketrans(
    {"æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE"}
)

_STOP_WORDS = """
    a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing during each for from had has have having he her here hers him his how i if in into is it
    its just me my of on or our ours she should so some such than that the their theirs them then there these
    they this those to too us very was we were what when where which while who whom whose why will with would
    you your yours i'm i've i'd i'll it's that's what's we're we've they're you're
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Forms that a stemmer cannot lead back. Those that are also other words (left, rose, bit) are absent.
_IRREGULAR = """
    become became, begin began begun, break broke broken, bring brought, build built, buy bought, catch caught,
    choose chose chosen, come came, draw drew drawn, drink drank, drive drove driven, eat ate eaten, fall fell fallen,
    feed fed, feel felt, fight fought, find found, fly flew flown, forget forgot forgotten, freeze froze frozen,
    get got gotten, give gave given, go went gone goes, grow grew grown, hang hung, hear heard, hide hid hidden,
    hold held, keep kept, know knew known, lead led, learn learnt, lose lost, make made, mean meant, meet met,
    pay paid, rebuild rebuilt, rewrite rewrote rewritten, ride rode ridden, run ran, say said, see saw seen,
    seek sought, sell sold, send sent, show shown, sing sang sung, sleep slept, speak spoke spoken, spend spent,
    stand stood, steal stole stolen, swim swam, take took taken, teach taught, tell told, think thought,
    throw threw thrown, understand understood, wake woke, wear wore worn, win won, write wrote written,
    child children, foot feet, index indices, man men, mouse mice, tooth teeth, woman women
"""
_BASE_FORMS = {form: base for base, *forms in map(str.split, _IRREGULAR.split(",")) for form in forms}

_local = threading.local()


def document_terms(text: str) -> list[str]:
    """Every term of a text, with repeats."""
    return [*chain.from_iterable(map(_KNOWN.__getitem__, text.split()))]


def query_terms(text: str) -> list[str]:
    """The distinct terms of a query, without stop words unless nothing else is left."""
    pieces = [piece for chunk in text.split() for piece in _PIECE.finditer(fold(chunk))]
    meaningful = [piece for piece in pieces if piece[0].lower() not in STOP_WORDS]
    return list(dict.fromkeys(_piece_terms(meaningful or pieces, single_characters=False)))


def fold(text: str) -> str:
    """Drop the differences that people do not type reliably, except case."""
    if text.isascii():
        return text
    # One ligature can stand for eighteen letters; the cut keeps the work in proportion to the text.
    spelt_out = _normalised("NFKD", text)[: 4 * len(text) + 20]
    return _normalised("NFC", _OPTIONAL_MARKS.sub("", spelt_out)).translate(_PLAIN_LETTERS)


def _normalised(form: Literal["NFC", "NFKD"], text: str) -> str:
    return unicodedata.normalize(form, _EXCESS_MARKS.sub(r"\1", text))


def _terms(chunk: str) -> tuple[str, ...]:
    word = chunk.strip('.,;:!?()"`')
    if _is_plain(word):
        return (_stem(word)[:_LONGEST_TERM],)
    if _ASCII_COMPOUND.fullmatch(word):
        return _trimmed(_compound_terms(word, ""))
    return _piece_terms(_PIECE.finditer(fold(chunk)), single_characters=True)


def _is_plain(word: str) -> bool:
    """Most words have nothing to fold or split, and can skip the patterns."""
    return word.isascii() and (word.isdigit() or (word.isalpha() and (word.islower() or word.istitle())))


def _piece_terms(pieces: Iterable[regex.Match[str]], *, single_characters: bool) -> tuple[str, ...]:
    terms: list[str] = []
    for piece in pieces:
        if run := piece["unspaced"]:
            terms += [run[start : start + 2] for start in range(len(run) - 1)]
            if single_characters or len(run) == 1:
                terms += run
        elif compound := piece["compound"]:
            terms += _compound_terms(compound, piece["suffix"] or "")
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
    if not hasattr(_local, "stemmer"):
        _local.stemmer = Stemmer.Stemmer("english", 0)  # a stemmer holds state, so each thread has its own
    lower = _ELIDED.sub("", word.casefold()) if "'" in word else word.casefold()
    stem: str = _local.stemmer.stemWord(_BASE_FORMS.get(lower, lower))
    return stem.replace("'", "")
