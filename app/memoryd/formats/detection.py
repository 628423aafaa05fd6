"""The formats that can be imported, and which one a file is in."""

import re

from memoryd.errors import InvalidInputError
from memoryd.formats import (
    beads,
    block_toon,
    claude_memory,
    incident_log,
    jsonl,
    knowledge_graph,
    markdown_bank,
    markdown_export,
    mem0,
    memory_service,
    public_toon,
    ralph_memories,
    ralph_pages,
    synthetic_memory,
    user_facts,
    wrappers,
)
from memoryd.formats.entries import Format
from memoryd.formats.source import Source

# `{{` and `{%` open a template.
_OPENS_AS_JSON = re.compile(r"\s*+(?:\{(?![{%])|\[\s*+[{\]])")

# The first that recognises a file reads it, so within each group the more particular come first.
_JSON_DIALECTS: list[Format] = [
    synthetic_memory.FORMAT,
    knowledge_graph.FORMAT,
    beads.FORMAT,
    mem0.FORMAT,
    memory_service.FORMAT,
    incident_log.FORMAT,
    user_facts.FORMAT,
]

_TOON = [block_toon.FORMAT, public_toon.reader(_JSON_DIALECTS)]

_MARKDOWN = [
    markdown_export.FORMAT,
    ralph_pages.FORMAT,
    ralph_memories.FORMAT,
    claude_memory.FORMAT,
    markdown_bank.FORMAT,
]

FORMATS = {one.name: one for one in (*_JSON_DIALECTS, *_TOON, *_MARKDOWN, jsonl.FORMAT)}


def format_of(source: Source, named: str | None) -> Format:
    known = f"the known formats are {', '.join(sorted(FORMATS))}"
    if named is not None:
        if named not in FORMATS:
            raise InvalidInputError.at("format", f"is not known; {known}", code="unknown_format")
        if named == markdown_export.FORMAT.name:  # people mean any Markdown by it
            return next((one for one in _MARKDOWN if one.recognises(source)), markdown_bank.FORMAT)
        return FORMATS[named]
    if not source.head.strip():
        return jsonl.FORMAT
    # A Markdown file may quote JSON, and a record may quote Markdown: the start of the file settles which it is.
    if _OPENS_AS_JSON.match(source.head) and (source.first_objects or not markdown_bank.is_named_so(source)):
        ours = any(map(wrappers.is_ours, source.first_objects))
        candidates = [jsonl.FORMAT] if ours else [*_JSON_DIALECTS, jsonl.FORMAT]
    else:
        candidates = [*_TOON, *_MARKDOWN, *_JSON_DIALECTS, jsonl.FORMAT]
    if found := next((one for one in candidates if one.recognises(source)), None):
        return found
    raise InvalidInputError.at("file", f"is in no format that memoryd reads; {known}", code="unknown_format")
