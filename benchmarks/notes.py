"""Generated records shaped like an agent's notes, and questions about them.

The prose is real: sentences from the documentation that comes with Python. Names, paths and tags are made up.
"""

import random
import re
import sysconfig
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import accumulate, product
from pathlib import Path
from pydoc_data.topics import topics
from typing import NamedTuple

Note = dict[str, object]

_PACKAGES = ("asyncio", "concurrent/futures", "email", "http", "importlib", "logging", "unittest", "urllib")
_SENTENCE = re.compile(r"[A-Z][a-z]* [A-Za-z0-9_ ,;'()-]{30,200}\.")
_OPENINGS = (
    "Decided for {0} in PR {number}:",
    "Learned while fixing {0} in {path} (build {number}):",
    "From the review of {0} and {1}, change {number}:",
    "The user asked about {0} in ticket {number}:",
    "Why {0} timed out in run {number}:",
    "Before upgrading {0} past revision {number}:",
    "{0} differs from {1} since commit {number}:",
    "Incident {number}, after {0} restarted:",
)
_QUESTIONS = (
    "What do we know about {phrase} for {name}?",
    "Why does {name} need {phrase}?",
    "Did we decide anything on {phrase}?",
    "How should I handle {phrase}?",
    "{name} {phrase}",
)
_KINDS = ("note", "note", "decision", "learning", "fact")
_SYLLABLES = [first + second for first, second in product("bdgklmnprst", "aeo")]
_NAMES = ["".join(parts) for parts in product(_SYLLABLES, repeat=3)]
# Zipf's law: a few names are everywhere, and most are rare.
_WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(_NAMES) + 1)))
_KNOWN_NAMES = frozenset(_NAMES)


class Question(NamedTuple):
    project: str
    query: str
    source: str
    """The content of the record that it was made from."""


def notes(count: int, *, projects: int, seed: int = 0) -> Iterator[Note]:
    """`count` records, no two of them duplicates. A longer run begins with the records of a shorter one."""
    chance = random.Random(seed)
    prose = sentences()

    def names(how_many: int) -> list[str]:
        return chance.choices(_NAMES, cum_weights=_WEIGHTS, k=how_many)

    for index in range(count):
        path = "src/{}/{}.py".format(*names(2))
        opening = chance.choice(_OPENINGS).format(*names(2), path=path, number=f"{seed}-{index}" if seed else index)
        yield {
            "project": f"project-{int(chance.random() * projects)}",
            "kind": chance.choice(_KINDS),
            "content": " ".join([opening, *chance.choices(prose, k=chance.randint(1, 4))]),
            "tags": names(chance.randint(0, 3)),
            "paths": [path],
        }


def questions(records: Sequence[Note], count: int, *, seed: int = 0) -> list[Question]:
    """Each quotes four to seven words of one record, and most name its subject."""
    chance = random.Random(seed)
    made = []
    for record in chance.choices(records, k=count):
        opening, _, prose = (content := str(record["content"])).partition(": ")
        name = next(word for word in re.findall(r"\w+", opening) if word in _KNOWN_NAMES)
        words = re.findall(r"[\w'-]+", chance.choice(prose.split(". ")).lower())
        length = chance.randint(4, 7)
        start = chance.randint(0, max(0, len(words) - length))
        query = chance.choice(_QUESTIONS).format(name=name, phrase=" ".join(words[start : start + length]))
        made.append(Question(str(record["project"]), query, content))
    return made


@cache
def sentences() -> list[str]:
    """Whole sentences of plain English, from the language reference and the standard library's docstrings."""
    library = Path(sysconfig.get_path("stdlib"))
    texts = list(topics.values())
    for folder in (library, *(library / package for package in _PACKAGES)):
        for file in folder.glob("*.py"):
            texts += file.read_text(encoding="utf-8", errors="replace").split('"""')[1::2]
    paragraphs = (" ".join(paragraph.split()) for text in texts for paragraph in text.split("\n\n"))
    candidates = (sentence for paragraph in paragraphs for sentence in re.split(r"(?<=\.) ", paragraph))
    return sorted(set(filter(_SENTENCE.fullmatch, candidates)))
