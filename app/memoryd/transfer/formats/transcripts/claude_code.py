"""Claude Code's transcripts, `~/.claude/projects/<folder>/<session>.jsonl`.

Lines of type `user` hold far more than prompts: the results of tools, expanded commands and summaries too.
"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from memoryd.capture.exchanges import Turn
from memoryd.transfer.formats.entries import Format, Item, Remark, Transcript
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.transcripts.base import (
    Draft,
    Json,
    blocks_of,
    object_at,
    objects_in,
    text_at,
    texts_of,
    time_at,
)

HOST = "claude-code"

_EDITING_TOOLS = ("Edit", "MultiEdit", "Write", "NotebookEdit")
_NOT_THE_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# Some files hold nothing but such lines, and others open with many. Each has a field that tells it from another tool's.
_BOOKKEEPING = {
    "summary": "leafUuid",
    "file-history-snapshot": "messageId",
    **dict.fromkeys(("queue-operation", "custom-title", "ai-title", "last-prompt", "permission-mode"), "sessionId"),
}
_INTERRUPTED = "[Request interrupted by user"
_LOCAL = ("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>")


def _recognises(source: Source) -> bool:
    name = PurePosixPath(source.name).stem
    return any(_is_typical(line) or _is_bookkeeping_of(name, line) for line in source.first_objects)


def _is_bookkeeping_of(session: str, line: Json) -> bool:
    """Each release adds types of line, but a file is still named after its session."""
    return line.get("sessionId") == session and "type" in line and not {"content", "text"} & line.keys()


def _is_typical(line: Json) -> bool:
    kind = text_at(line, "type")
    if kind in _BOOKKEEPING:
        return _BOOKKEEPING[kind] in line
    is_a_message = kind in ("user", "assistant") and "content" in object_at(line, "message")
    return "sessionId" in line and (is_a_message or "parentUuid" in line)


def _read(source: Source) -> Iterator[Item]:
    remarks: list[Remark] = []
    drafts: list[Draft] = []
    seen: set[str] = set()
    folder, started, message_id = "", None, ""
    for number, line in objects_in(source, remarks):
        started = started or time_at(line)
        if any(line.get(flag) for flag in _NOT_THE_CONVERSATION) or text_at(line, "uuid") in seen:
            continue
        seen |= {text_at(line, "uuid")} - {""}
        folder = folder or text_at(line, "cwd")
        message = object_at(line, "message")
        if (prompt := _prompt_in(line)) is not None:
            drafts.append(Draft(number, _turn(line, prompt, source)))
        elif drafts and line.get("type") == "user":
            _note_results(drafts[-1], message)
        elif line.get("type") == "assistant" and message.get("model") != "<synthetic>":
            drafts = drafts or [Draft(number, _turn(line, "", source))]
            _note_reply(drafts[-1], line, continues=message_id == text_at(message, "id") != "")
            message_id = text_at(message, "id") if "".join(texts_of(message.get("content"))) else message_id
    # A command such as /clear or /model never reaches the model, or a hook.
    turns = [one.finished() for one in drafts if one.reply or one.edits or not one.turn.prompt.startswith("/")]
    yield Transcript(turns, folder, started=started)
    yield from remarks


def _turn(line: Json, prompt: str, source: Source) -> Turn:
    session = text_at(object_at(line, "forkedFrom"), "sessionId") or text_at(line, "sessionId")
    session = session or PurePosixPath(source.name).stem or HOST
    return Turn(HOST, session, prompt, branch=text_at(line, "gitBranch") or None, at=time_at(line))


def _prompt_in(line: Json) -> str | None:
    """None unless the line begins a turn. Empty if someone other than the user began it."""
    queued = object_at(line, "attachment")
    if queued.get("type") == "queued_command":  # typed while the agent was at work
        is_typed = _is_from_the_user(queued) and queued.get("commandMode", "prompt") == "prompt"
        return "\n".join(texts_of(queued.get("prompt"))) if is_typed and not queued.get("isMeta") else None
    content = object_at(line, "message").get("content")
    if line.get("type") != "user" or any(block.get("type") == "tool_result" for block in blocks_of(content)):
        return None
    text = "\n".join(texts_of(content))
    if text.startswith((_INTERRUPTED, *_LOCAL)):
        return None
    return _as_typed(text) if _is_from_the_user(line) else ""


def _is_from_the_user(line: Json) -> bool:
    return text_at(object_at(line, "origin"), "kind") in ("", "human")


def _as_typed(text: str) -> str:
    """A slash command is recorded in tags, and a hook gets it as `/name arguments`."""
    if not text.startswith("<command-"):
        return text
    parts = (re.search(f"(?s)<command-{tag}>(.*?)(?:</command-{tag}>|$)", text) for tag in ("name", "args"))
    return "/" + " ".join(part[1].strip() for part in parts if part).strip().removeprefix("/")


def _note_results(draft: Draft, message: Json) -> None:
    for block in blocks_of(message.get("content")):
        if block.get("is_error"):
            draft.edits.pop(text_at(block, "tool_use_id"), None)
        elif text_at(block, "text").startswith(_INTERRUPTED):
            draft.reply = ""


def _note_reply(draft: Draft, line: Json, *, continues: bool) -> None:
    """Each block of a message has a line of its own."""
    content = object_at(line, "message").get("content")
    if text := "\n".join(texts_of(content)).strip():
        draft.reply = f"{draft.reply}\n{text}".strip() if continues else text
    for block in blocks_of(content):
        given = object_at(block, "input")
        file = text_at(given, "file_path") or text_at(given, "notebook_path")
        if block.get("type") == "tool_use" and block.get("name") in _EDITING_TOOLS and file:
            draft.edits.setdefault(text_at(block, "id"), []).append(file)
    # The agent may have changed branch during the turn.
    draft.turn = draft.turn._replace(branch=text_at(line, "gitBranch") or draft.turn.branch)


FORMAT = Format(HOST, _recognises, _read)
