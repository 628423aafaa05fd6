"""Change the values in a JSON text, and leave every other character where it is, comments included."""

import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\n]*|/\*[\s\S]*?\*/"
_GAP = re.compile(rf"(?:\s+|{_COMMENT})*+")
_NOT_JSON = re.compile(rf"({_STRING})|{_COMMENT}|,(?={_GAP.pattern}[\]}}])")
_KEY = re.compile(rf"({_STRING}){_GAP.pattern}:{_GAP.pattern}")


@dataclass
class _Item:
    """A member of an object or of a list, as the four pieces of text that lie between its commas."""

    before: str
    label: str
    value: str
    after: str
    key: Any
    """Its name, or its position."""


def parse(text: str, *, allows_comments: bool) -> Any:
    return json.loads(_plain(text) if allows_comments else text, object_pairs_hook=_once_each, parse_constant=_refuse)


def rewritten(text: str, old: Any, new: Any) -> str:
    """`text` holds `old`, and the result holds `new`. Undoing an addition gives back the text that it was made to."""
    step = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    start, end = _skip(text, 0), len(_plain(text).rstrip())
    return text[:start] + _changed(text[start:end], old, new, "", step) + text[end:]


def _changed(text: str, old: Any, new: Any, indent: str, step: str) -> str:
    if old == new:
        return text
    if type(old) is not type(new) or type(old) not in (dict, list):
        return _written(new, indent, step)
    items, closing, ends_in_comma = _split(text)
    values: dict[Any, Any] = new if isinstance(new, dict) else _aligned(old, new)
    kept, comments = [], ""
    for item in items:
        item.before = _after_comments(comments, item.before)
        if item.key in values:
            inner = _indent_after(item.before, indent)
            item.value, comments = _changed(item.value, old[item.key], values[item.key], inner, step), ""
            kept.append(item)
        else:
            comments = item.before.rstrip() + item.after.rstrip()
    closing = _after_comments(comments, closing)
    present = {item.key for item in items}
    for key in (key for key in values if key not in present):
        if not items and "\n" not in closing:
            closing += "\n" + indent
        inner = _indent_after(items[-1].before, indent + step) if items else indent + step
        in_lines = not items or any("\n" in item.before for item in items) or "//" in closing
        label = f"{json.dumps(key, ensure_ascii=False)}: " if isinstance(new, dict) else ""
        value = _written(values[key], inner, step) if in_lines else json.dumps(values[key], ensure_ascii=False)
        comments, closing = closing.rstrip(), closing[len(closing.rstrip()) :]
        kept.append(_Item(comments + (f"\n{inner}" if in_lines else " "), label, value, "", key))
    body = ",".join(item.before + item.label + item.value + item.after for item in kept)
    body += "," * (ends_in_comma and bool(kept)) + closing
    return text[0] + (body if body.strip() else "") + text[-1]


def _split(text: str) -> tuple[list[_Item], str, bool]:
    """The items of an object or a list, what lies between the last and the bracket, and whether a comma ends it."""
    plain, decoder, at = _plain(text), json.JSONDecoder(), 1
    items: list[_Item] = []
    while (start := _skip(text, at)) < len(text) - 1:
        label = _KEY.match(text, start) if text[0] == "{" else None
        value = label.end() if label else start
        end = decoder.raw_decode(plain, value)[1]
        comma = _skip(text, end)
        has_comma, key = text[comma] == ",", json.loads(label[1]) if label else len(items)
        items.append(_Item(text[at:start], text[start:value], text[value:end], text[end:comma] * has_comma, key))
        if not has_comma:
            return items, text[end:-1], False
        at = comma + 1
    return items, text[at:-1], bool(items)


def _aligned(old: list[Any], new: list[Any]) -> dict[int, Any]:
    """Each new value under the position of the old one that it replaces, or under one beyond the end."""
    values, at = {}, 0
    for number, value in enumerate(new):
        spare = (len(old) - at) - (len(new) - number)
        at = next((later for later in range(at, at + spare + 1) if old[later] == value), at)
        values[at] = value
        at += 1
    return values


def _after_comments(comments: str, gap: str) -> str:
    """Those of a removed item stay, and one that runs to the end of its line must not swallow what follows."""
    return comments + "\n" * ("//" in comments and not gap.lstrip(" \t").startswith("\n")) + gap


def _indent_after(gap: str, otherwise: str) -> str:
    return found[1] if (found := re.search(r"\n([ \t]*)[^\n]*\Z", gap)) else otherwise


def _written(value: Any, indent: str, step: str) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False).replace("\n", "\n" + indent)


def _skip(text: str, at: int) -> int:
    return gap.end() if (gap := _GAP.match(text, at)) else at


def _plain(text: str) -> str:
    """With spaces for comments and trailing commas, so that every position and line number still holds."""
    return _NOT_JSON.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)


def _once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"{json.dumps(key)} is set twice, so it is unclear which to change")
        table[key] = value
    return table


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")
