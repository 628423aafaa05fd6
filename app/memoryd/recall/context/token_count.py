"""Estimate a text's tokens with no tokenizer, erring high. docs/recall.md has the measured error.

The estimate of several lines is the sum of theirs, which lets a block be budgeted entry by entry.
"""

import math
import re

from memoryd.system.memo import Memo

MOST_CHARACTERS_PER_TOKEN = 8

_CHUNK = re.compile(r" ?\S+|\s+(?= \S)|\s+")
_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+|[^ ]")
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{5}|^[^aeiouy]{3,}$|q[^u]|[jx][^aeiouptc]", re.IGNORECASE)
_MIXED = re.compile(r"[A-Za-z][0-9]+[A-Za-z]")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TOKENS_IN_A_UUID = 27
"""The mean by the other rules. It is fixed, so that what fits a budget does not depend on the luck of an id."""


def estimate_tokens(text: str) -> int:
    return sum(map(_LINES.__getitem__, text.split("\n"))) + text.count("\n")


def _line(line: str) -> int:
    return sum(map(_CHUNKS.__getitem__, _CHUNK.findall(line)))


def _chunk(chunk: str) -> int:
    if chunk.isspace():
        return math.ceil(len(chunk) / MOST_CHARACTERS_PER_TOKEN) if set(chunk) == {" "} else len(chunk.encode())
    if len(around := _UUID.split(chunk)) > 1:
        return _TOKENS_IN_A_UUID * (len(around) - 1) + sum(map(_line, around))
    # In a hash or an id, even a run of letters that looks like a word is split.
    random = bool(_MIXED.search(chunk))
    lone_space = chunk[0] == " " and (chunk[1].isdigit() or not chunk[1].isascii())
    return math.ceil(sum(_run(run, random=random) for run in _RUN.findall(chunk)) + lone_space / 2)


_LINES = Memo(_line, longest=2_000, most=2_000)
_CHUNKS = Memo(_chunk, longest=40, most=20_000)


def _run(run: str, *, random: bool) -> float:
    if not run.isascii():
        return _wide(ord(run))
    if run.isdigit():
        return math.ceil(len(run) / 3)
    if not run.isalpha():
        return 1
    if random or len(run) > 16 or _UNPRONOUNCEABLE.search(run):
        return math.ceil(len(run) / 1.6)
    return math.ceil(len(run) / (3 if run.isupper() else 4 if run[0].isupper() else 5))


def _wide(code_point: int) -> float:
    if 0x400 <= code_point < 0x460:  # Cyrillic
        return 0.7
    if 0x3040 <= code_point < 0x3100:  # kana
        return 1.3
    if 0x4E00 <= code_point < 0xA000:  # common Chinese characters
        return 1.7
    if code_point < 0x900 or 0x2010 <= code_point < 0x2030 or 0x3000 <= code_point < 0x3040:  # alphabets, punctuation
        return 2
    return len(chr(code_point).encode())  # a tokenizer that knows nothing of a script spends a token on each byte
