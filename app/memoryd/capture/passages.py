"""Cut a typed paragraph into passages, each of which is either a standing instruction or not."""

import re
from collections.abc import Iterator

from memoryd.capture.clauses import OBJECTION, bare
from memoryd.capture.phrases import Phrases, words_of
from memoryd.capture.vocabulary import VERBS

LONGEST = 300

# Where a sentence turns from today's task to a rule, or back.
_TURN = (
    r"(?i)(?:[,;]| -+| ?[–—]|(?= (?:and|but|oh|btw)\b)) (?="
    r"(?:(?:oh )?and |but )?(?:btw|by the way|from now on|going forward|in (?:the )?future|for future"
    r"|next time|remember)\b,? \S+ \S"
    r"|(?<= it, )and |oh and |and also |(?:and |so )?now (?:fix|add|go|do|run|make|write|update|finish)\b"
    r"|(?:and |so )?(?:please )?(?:fix|redo|revert|undo|try again|rerun|change|switch|convert|remove|move|rename)"
    r" (?:it|that|this|these|those|them|the ones?)\b)"
)
# An order for today with something else after it: "fix that, and library code returns errors".
_TASK_FIRST = (
    r"(?i)((?:(?:ok|now|please|can you),? )*"
    r"(?:fix|redo|revert|undo|add|finish|push|commit|rename|remove|update|change|move)"
    r" (?:it|that|this|the|these|those)\b[^,;`\"]*)[,;] (?=and |but |also )"
)
_ABOUT_THE_LAST = Phrases(
    "do_not|never ever? do it|that|this, stop|quit doing? it|that|this, cut it|that out, remember it|that|this",
    "keep it|that|this in mind|that_way, do|leave it|that|them, that is the|our|a rule|convention|standard|policy",
    "that|this|same? goes|applies|holds for|to|everywhere, every time, always do it|that|this",
)
_GOES_ON = Phrases("not|instead|use|just_use|only_use|we_use|stick|ask|they_are|they_get|it_is")
_FORBIDS = frozenset({"not", "never", "stop", "no"})
_BANS = Phrases("not|never|stop|banned|forbidden|avoid, hands off, off limits")
_POINTS_BACK = frozenset({"one", "ones", "it", "them", "that", "those"})


def passages_of(sentences: list[str]) -> list[str]:
    """Sentences, cut at "..., and from now on", and joined where one needs the other: "No. Use pnpm."."""
    return [part for joined in _joined(sentences) for part in _parts(joined)]


def is_remedy(passage: str, *, after: str) -> bool:
    """Whether it says what to do in place of what the sentence before it forbids."""
    words = bare(words_of(passage))
    offers_another = 0 < len(words) <= 12 and (words[0] == "use" or "instead" in (words[0], words[-1]))
    return offers_another and _BANS.within(words_of(after))


def leans_on(passage: str, *, earlier: list[str]) -> bool:
    """Whether only the earlier sentences name its subject, as with "always make a new one". None may be an order."""
    words = bare(words_of(passage))
    has_no_subject = 0 < len(words) <= 5 and words[-1] in _POINTS_BACK
    return has_no_subject and not any(word in VERBS for text in earlier for word in bare(words_of(text))[:1])


def _joined(sentences: list[str]) -> Iterator[str]:
    held = ""
    for sentence in sentences:
        if held and (len(held) + len(sentence) > LONGEST or not _continues(held, sentence)):
            yield held
            held = ""
        held = f"{held} {sentence}".lstrip()
    yield held


def _continues(earlier: str, sentence: str) -> bool:
    before, words = words_of(earlier), bare(words_of(sentence))
    if OBJECTION.opens(before) and len(bare(before)) < 3:
        return True
    if sentence.endswith("?") or len(words) > 10:
        return False
    if not words or words in (("always",), ("ever",), ("never",), ("stop",), ("do", "not")):
        return True
    if _ABOUT_THE_LAST.opens(words):
        return words[0] != "every" or len(words) < 4
    return _GOES_ON.opens(words) and not earlier.endswith("?") and (words[0] == "not" or bool(_FORBIDS & set(before)))


def _parts(text: str) -> list[str]:
    # Compiling the patterns takes longer than scoring a prompt.
    if not any(sign in text.lower() for sign in (",", ";", " -", "–", "—", " and ", " but ", " oh ", " btw ")):
        return [text]
    task = re.match(_TASK_FIRST, text)
    if task and len(words_of(text[task.end() :])) > 3:
        return [task[1], *_parts(text[task.end() :])]
    cuts = [0]
    for turn in re.finditer(_TURN, text):
        before, after = text[cuts[-1] : turn.start()], words_of(text[turn.end() :])
        is_quoted = before.count('"') % 2 or before.count("`") % 2
        if not is_quoted and len(bare(words_of(before))) > 1 and not _ABOUT_THE_LAST.opens(bare(after)):
            cuts.append(turn.end())
    parts = [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]
    return [part.rstrip(" ,;-–—") or part for part in parts]
