"""The part of a prompt that its user typed, as against what they pasted or quoted and what their agent added."""

import re
from collections.abc import Iterator

from memoryd.capture.phrases import Phrases, words_of
from memoryd.system.redaction import without_private

# Nobody types more than this at one go, so the rest is not read.
_LONGEST_PROMPT = 20_000
_LONGEST_TYPED = 2_000
_LONGEST_QUOTATION = 8
_MADE_BY_A_PROGRAM = (
    "this session is being continued", "implement the following plan", "base directory for this skill", "caveat:",
    "<command-", "<local-command-", "<bash-", "[request interrupted", "stop hook feedback", "operation stopped by hook",
    "you are a ", "you are an ", "you are the ", "your task is", "another language model started", "---\n",
)  # fmt: skip
_ELEMENT = r"(?m)(?:^[ \t]*|(?<=>))<([A-Za-z][\w-]{1,40})(?: [^<>\n]{0,300})?>(?s:.*?)(?:</\1>|\Z)"
_INLINE_ELEMENT = r"<([a-z]+[_-][\w-]{1,40})(?: [^<>\n]{0,300})?>(?s:.*?)(?:</\1>|\Z)"
_FENCE = r"(```|~~~|\"\"\")(?s:.*?)(?:\1|\Z)"
_QUOTATION = r"[\"“«„][^\"“”«»]*[\"”»“]"
# Where one of these lines is met, a paste has begun, and nothing says where it ends.
_PASTED_LINE = (
    r"#{1,6} \S.*\n|(?:High|Medium|Low) Severity|diff --git|@@ |Traceback |--- |[⏺●⎿│┌╭❯✗✓]|\$ \w|[{}]|\|.*\|"
    r"|\[?\d{4}-\d\d-\d\d|\[?\d\d?:\d\d|\[?(?:ERROR|WARN|INFO|DEBUG|FAIL)"
    r"|(?i:error|warning|fatal|hint|panic|nit)\b ?[:\[]"
    r"|\d+ +[-+] |\S+ {4}"
    r"|npm (?:ERR|WARN|warn|error)|\S+\.\w{1,4}:\d+|(?:User|Assistant|Human|Claude|From|Subject):|@[\w-]+[: ]"
)
_QUOTED_LINE = r" *>| {4}|\t| *(?://|/\*|\+ )"
_BULLET = r" *(?:[-*•]|\d{1,2}[.)]) +"
_SENTENCE_END = r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.)(?<!\bvs\.)(?<!\betc\.)\s+|(?<=[。！？])"

# Before a colon, these bring in the words of someone else, or words that are meant for someone else.
_INTRODUCES = Phrases(
    "says|said|say|saying|wrote|writes|reads|states|suggests|suggested|commented|replied|asks|asked|according",
    "feedback|review|reviewer|comment|error|errors|output|log|warning|message|email|ticket|issue|quote|text|prompt",
    "following|below|here_is|heres|got|from_the|translate|summarize|summarise|rewrite|proofread|reword|rephrase",
    "example|spec|requirements|criteria|plan|todo|steps|readme|readme.md|claude.md|agents.md|copy|line|sentence",
)
# Before a colon, these bring in a list of the user's own rules.
_HEADS_RULES = Phrases(
    "from now on, going forward, in|for the? future, remember, keep in mind",
    "ground|house|standing|general|new rule|rules",
    "my preferences|rules, i told you, i said, i have said, reminder",
)


def typed_paragraphs(prompt: str) -> list[list[str]]:
    """The sentences of each paragraph. An item under a heading such as "From now on:" begins with that heading."""
    text = without_private(prompt[:_LONGEST_PROMPT]).replace("\r\n", "\n").lstrip("\n")
    if text.lstrip().lower().startswith(_MADE_BY_A_PROGRAM) or _is_a_command(text):
        return []
    # Most prompts need none of these patterns, and compiling one takes longer than the rest of the work.
    for marks, shape in ((("```", "~~~", '"""'), _FENCE), ("<", _ELEMENT), ("<", _INLINE_ELEMENT)):
        if any(mark in text for mark in marks):
            text = re.sub(shape, "\n\n", text)
    if any(mark in text for mark in '"“«„'):
        text = re.sub(_QUOTATION, lambda found: found[0] if _is_short(found[0]) else "\n\n", text)
    lines = list(_typed_lines(text.strip("\n")))
    if sum(map(len, lines)) > _LONGEST_TYPED:
        return []
    paragraphs = [[part.strip() for part in re.split(_SENTENCE_END, line) if part.strip()] for line in lines]
    return [sentences for sentences in paragraphs if sentences]


def _is_a_command(text: str) -> bool:
    """A slash command's arguments are meant for that command. A path has more slashes."""
    first = "".join(text.split(maxsplit=1)[:1])
    return first.startswith("/") and first.count("/") == 1


def _is_short(quotation: str) -> bool:
    return len(quotation.split()) <= _LONGEST_QUOTATION and "\n" not in quotation


def _typed_lines(text: str) -> Iterator[str]:
    if text[:1].isalpha() and "\n" not in text and ":" not in text and "  " not in text:
        yield text
        return
    heading = ""
    for line in _unwrapped(text):
        if re.match(_PASTED_LINE, line.lstrip() + "\n" * ("\n" in text)):
            return
        if re.match(_QUOTED_LINE, line) or not line.strip():
            continue
        bullet = re.match(_BULLET, line)
        heading = heading if bullet else ""
        line = line[bullet.end() if bullet else 0 :].strip()
        lead, colon, rest = (line + " ").partition(": ")
        last = words_of(re.split(_SENTENCE_END, lead)[-1]) if colon else ()
        if _HEADS_RULES.within(last):
            if not rest:
                heading = line + " "
                continue
        elif colon and (_INTRODUCES.within(last) or last[-1:] in (("this",), ("these",)) or not rest):
            yield lead
            return
        yield heading + line


def _unwrapped(text: str) -> list[str]:
    """Lines, with those joined again that were broken to fit a width."""
    lines: list[str] = []
    for line in text.split("\n"):
        if lines and len(lines[-1]) > 60 and lines[-1][-1] not in ".!?:" and line[:1].islower() and len(line) < 100:
            lines[-1] += " " + line
        else:
            lines.append(line.rstrip())
    return lines
