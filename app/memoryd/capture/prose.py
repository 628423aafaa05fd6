"""What a prompt or a reply is about, once the words that any exchange with a coding agent holds are set aside."""

import re

import Stemmer

_ENGLISH = """
    a about after again all also am an and any are as at be because been before being both but by can could did do
    does each for from had has have he her here him his how i if in into is it its just me more my no not now of on
    one or other our out she should so some than that the their them then there these they this those to too up us
    very was we were what when where which while who why will with would you your d ll m re s t ve don didn doesn isn
    ahead anything bye continue cool done else fine go good got great happy hello help hey hi know let lgtm like
    look need next nice nothing ok okay perfect please proceed question right sorry sound still sure thank thing
    think try want welcome well yeah yep yes
    add change check code commit file fix get give make new push run see show tell update use work write
"""
# Every piece of work has these steps, so they do not tell one from another.
_ROUTINE = """
    test fail failure pass lint linter ci build review branch pr comment address feedback error issue implement plan
    local last latest double take maybe actually really simple open first second method function following
"""
# Enough to tell "yes, do that" and "all done" from a subject: German, Spanish, French, Portuguese, Italian, Russian.
_OTHER_LANGUAGES = """
    ja nein bitte danke mach mache machen das dies es ist alles gut weiter fertig erledigt gemacht genau nicht so und
    ich habe jetzt gerne nochmal
    sí si por favor gracias vale hazlo haz eso esto ya está todo listo hecho sigue continúa bien lo el la de que
    oui non merci fais le ça ce est fait tout prêt terminé voilà vas il te vous plaît plait accord pas
    sim não obrigado obrigada faça faz isso pode tudo pronto feito certo
    sì grazie fallo per favore vai avanti tutto fatto va bene
    да нет не это то так всё все готово сделано сделай сделал давай дальше продолжай пожалуйста спасибо хорошо ок
"""
# The same for Chinese, Japanese and Korean, where they are parts of a run. Japanese has its grammar in hiragana.
_UNSPACED_FILLER = (
    "好的|是的|可以|继续|谢谢|已经|完成|全部|搞定|没问题|[请吧了]|[\u3040-\u309f]|完了|続|願|了解|"
    "계속|진행|완료|감사|합니다|했습니다|해주세요|주세요"
)
_UNSPACED = "[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+"  # slow to compile, so left until it is needed
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORD = re.compile(r"[^\W_]+")
_stems = Stemmer.Stemmer("english").stemWords
_FILLER_STEMS = frozenset(_stems(_ENGLISH.split()))
_ROUTINE_STEMS = frozenset(_stems(_ROUTINE.split()))
_FILLER_WORDS = frozenset(_OTHER_LANGUAGES.split())

GAP = " […] "

_FEWEST_TERMS = 3
_MOST_READ = 1_500


def subject_of(text: str) -> set[str]:
    runs = [] if text.isascii() else re.findall(_UNSPACED, re.sub(_UNSPACED_FILLER, " ", text))
    pairs = {run[start : start + 2] for run in runs for start in range(len(run) - 1)}
    words = _WORD.findall(_HUMP.sub(" ", text if text.isascii() else re.sub(_UNSPACED, " ", text)).casefold())
    return {*pairs, *_stems([word for word in words if len(word) > 1 and word not in _FILLER_WORDS])} - _FILLER_STEMS


def topic_of(text: str) -> set[str]:
    """What sets this piece of work apart. Empty for "review the branch and fix the failing tests"."""
    return subject_of(text) - _ROUTINE_STEMS


def is_trivial(text: str, *, fewest_terms: int = _FEWEST_TERMS) -> bool:
    """Whether it says as little as "Done." or "yes, go ahead"."""
    return len(subject_of(shortened(text, _MOST_READ))) < fewest_terms


def shortened(text: str, limit: int) -> str:
    """Keep both ends: a text says what it is about at its start, and what comes next at its end."""

    half = (limit - len(GAP)) // 2
    return text if len(text) <= limit else text[:half] + GAP + text[-half:]
