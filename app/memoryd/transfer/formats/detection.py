"""The formats that can be imported, and which one a file is in."""

import re

from memoryd.errors import InvalidInputError
from memoryd.transfer.formats import merge_conflicts, spreadsheet
from memoryd.transfer.formats.chats import chatgpt, claude_ai
from memoryd.transfer.formats.entries import Format
from memoryd.transfer.formats.json import (
    beads,
    engram,
    incident_log,
    jsonl,
    knowledge_graph,
    mem0,
    memory_service,
    synthetic_memory,
    unwrap,
    user_facts,
)
from memoryd.transfer.formats.markdown import claude_memory, markdown_export, memory_bank, ralph_memories, ralph_pages
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.toon import kavach, standard
from memoryd.transfer.formats.transcripts import claude_code, codex

# `{{` and `{%` open a template.
_OPENS_AS_JSON = re.compile(r"\s*+(?:\{(?![{%])|\[\s*+[{\]])")

# The first that recognises a file reads it, so within each group the more particular come first.
_CHATS = [chatgpt.FORMAT, claude_ai.FORMAT]

_JSON_DIALECTS: list[Format] = [
    *_CHATS,
    engram.FORMAT,
    synthetic_memory.FORMAT,
    knowledge_graph.FORMAT,
    beads.FORMAT,
    mem0.FORMAT,
    memory_service.FORMAT,
    incident_log.FORMAT,
    user_facts.FORMAT,
]

TRANSCRIPTS = [claude_code.FORMAT, codex.FORMAT]

_TOON = [kavach.FORMAT, standard.reader(_JSON_DIALECTS)]

_MARKDOWN = [
    markdown_export.FORMAT,
    ralph_pages.FORMAT,
    ralph_memories.FORMAT,
    claude_memory.FORMAT,
    memory_bank.FORMAT,
]

FORMATS = {
    one.name: one for one in (*TRANSCRIPTS, *_JSON_DIALECTS, *_TOON, *_MARKDOWN, spreadsheet.FORMAT, jsonl.FORMAT)
}


def format_of(source: Source, named: str | None) -> Format:
    known = f"the known formats are {', '.join(sorted(FORMATS))}"
    if named is not None:
        if named not in FORMATS:
            raise InvalidInputError.at("format", f"is not known; {known}", code="unknown_format")
        if named == markdown_export.FORMAT.name:  # `--format markdown` means any Markdown, not only our export
            return next((one for one in _MARKDOWN if one.recognises(source)), memory_bank.FORMAT)
        return FORMATS[named]
    if source.zip is not None:
        if chats := next((one for one in _CHATS if one.recognises(source)), None):
            return chats
        reason = "is a zip file with no export of ChatGPT or claude.ai; unpack it, or save a spreadsheet as CSV"
        raise InvalidInputError.at("file", reason, code="unknown_format")
    if not source.head.strip():
        return jsonl.FORMAT
    # A Markdown file may quote JSON, and a record may quote Markdown: the start of the file settles which it is.
    opens_as_json = _OPENS_AS_JSON.match(merge_conflicts.MARKER.sub("", source.head))
    if opens_as_json and (source.first_objects or not memory_bank.is_named_so(source)):
        ours = any(map(unwrap.is_ours, source.first_objects))
        candidates = [jsonl.FORMAT] if ours else [*TRANSCRIPTS, *_JSON_DIALECTS, jsonl.FORMAT]
    else:
        candidates = [spreadsheet.FORMAT, *_TOON, *_MARKDOWN, *TRANSCRIPTS, *_JSON_DIALECTS, jsonl.FORMAT]
    if found := next((one for one in candidates if one.recognises(source)), None):
        return found
    raise InvalidInputError.at("file", f"is in no format that memoryd reads; {known}", code="unknown_format")
