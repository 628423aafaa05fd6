"""What a prompt or a reply is about, once the words that any exchange with a coding agent holds are set aside.

A lookup is asked for, so one word in common is enough. A prompt asks for nothing, and what it brings up must earn more.
"""

import re
from collections.abc import Mapping
from typing import Any

import Stemmer

_FILLER = """
    a about after again all also am an and any are as at be because been before being both but by can could did do
    does each for from had has have he her here him his how i if in into is it its just me more my no not now of on
    one or other our out she should so some than that the their them then there these they this those to too up us
    very was we were what when where which while who why will with would you your d ll m re s t ve don didn doesn isn
    ahead anything bye continue cool done else fine go good got great happy hello help hey hi know let lgtm like
    look need next nice nothing ok okay perfect please proceed question right sorry sound still sure thank thing
    think try want welcome well yeah yep yes
    add change check code file fix get give make new run see show tell update use work write
"""
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"  # slow to compile, so left until it is needed
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_stems = Stemmer.Stemmer("english").stemWords
_FILLER_STEMS = frozenset(_stems(_FILLER.split()))

_SHORT_PROMPT, _LONG_PROMPT = 3, 30  # in terms
_LONG_RECORD = 2_000  # in characters
_MOST_READ = 20_000
_CLOSE_IN_MEANING = 0.8  # of the 1.8 that the signal can reach


def subject_of(text: str) -> set[str]:
    runs = [] if text.isascii() else re.findall(_UNSPACED, text)
    pairs = {run[start : start + 2] for run in runs for start in range(len(run) - 1)}
    words = _WORD.findall(_HUMP.sub(" ", re.sub(_UNSPACED, " ", text) if runs else text).casefold())
    return {*pairs, *_stems([word for word in words if len(word) > 1])} - _FILLER_STEMS


def as_query(prompt: str) -> str:
    """The words that carry the subject, as written, so that paths and identifiers stay whole."""
    return " ".join(word for word in dict.fromkeys(prompt.split()) if subject_of(word))


def bears_on(subject: set[str], match: Mapping[str, Any]) -> bool:
    """The longer the prompt and the record, the more words they share by chance."""
    if match["why"].get("meaning", 0) >= _CLOSE_IN_MEANING:
        return True
    names = [match.get("title") or "", match.get("key") or "", *match.get("tags", ()), *match.get("paths", ())]
    text = " ".join([*names, match["content"][:_MOST_READ]])
    needed = 1 + (len(subject) > _SHORT_PROMPT) + (len(subject) > _LONG_PROMPT) + (len(text) > _LONG_RECORD)
    return len(subject & subject_of(text)) >= min(needed, len(subject))


def shortened(text: str, limit: int) -> str:
    """Keep both ends: a text says what it is about at its start, and what comes next at its end."""
    gap = " […] "
    half = (limit - len(gap)) // 2
    return text if len(text) <= limit else text[:half] + gap + text[-half:]
