"""The links in a passage: `[[name]]`, `[text](path.md)`, basic-memory's `- type [[name]]` and Serena's `mem:name`."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from memoryd.schemas.values import MAX_ITEMS
from memoryd.transfer.formats import field_values
from memoryd.transfer.formats.markdown import outline

_UNTYPED = "links_to"
_CODE_SPAN = re.compile(r"`(?:mem:([\w/.-]{1,200})|[^`]*)`")
_LINK = re.compile(
    r"\[\[(?P<name>[^\s\[\]|#][^\[\]|#\n]{0,200})(?:[|#][^\[\]\n]{0,200})?\]\]"
    r"|\]\(<?(?P<path>[^\[()/:#\n][^\[():#\n]{0,200}\.md)(?:#[^\[()\n]{0,200})?>?\)"
)
# A list item, or a field with a colon. The type is in small letters, which "See [[x]]" is not.
_TYPED = re.compile(
    r"^[ \t]*+(?:[-*+] +|(?=\w+:))(?P<line>(?P<type>[a-z][a-z_]{1,60}):{0,2} +\[\[[^\[\]\n]*\]\](?: *\(.*\))?) *$",
    re.MULTILINE,
)
_ATTACHMENT = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|canvas|base)$", re.IGNORECASE)


class Link(NamedTuple):
    target: str
    """As written."""
    type: str
    is_path: bool
    """Whether it leads from its own file's folder. Otherwise it names a file in any."""

    @property
    def folder(self) -> str:
        return self.target.rpartition("/")[0]

    @property
    def file(self) -> str:
        return self.target.rpartition("/")[2]

    @property
    def names(self) -> list[str]:
        """A title may hold a slash, as in `[[CI/CD]]`."""
        return list(dict.fromkeys(map(link_name, (self.file, self.target))))

    def folder_from(self, start: str) -> str:
        return posixpath.normpath(posixpath.join(start, self.folder)) if self.folder else start


def link_name(name: str) -> str:
    """`[[Retry rules]]` means `retry_rules.md` too. macOS may spell an accent in a file's name as two characters."""
    return field_values.spelling(unicodedata.normalize("NFC", name).removesuffix(".md"))


def names_of(file: str, others: Sequence[str]) -> list[str]:
    return list(islice(filter(None, dict.fromkeys(map(link_name, (file, *others)))), MAX_ITEMS))


def links_in(title: str | None, content: str) -> list[Link]:
    text = f"{title or ''}\n\n{content}"
    if not any(sign in text for sign in ("[[", ".md", "mem:")):
        return []
    lines = (line for block in outline.without_code_blocks(text) for line in _without_code(block).split("\n"))
    types = {_without_code(one["line"]): one["type"] for one in _TYPED.finditer(content)}
    links = (link for line in lines for link in _on_line(line, types.get(line.strip(), _UNTYPED)))
    return list(islice(dict.fromkeys(links), MAX_ITEMS))


def _without_code(text: str) -> str:
    return _CODE_SPAN.sub(lambda span: f"`[[{span[1]}]]`" if span[1] else "", text)


def _on_line(line: str, type_of_first: str) -> Iterator[Link]:
    for number, found in enumerate(_LINK.finditer(line)):
        if found["path"]:
            yield Link(unquote(found["path"]).removeprefix("./"), _UNTYPED, is_path=True)
        elif not _ATTACHMENT.search(name := found["name"].rstrip("\\ ")):  # in a table, `|` is written `\|`
            yield Link(name, _UNTYPED if number else type_of_first, is_path=False)
