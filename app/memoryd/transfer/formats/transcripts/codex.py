"""Codex's rollouts, `~/.codex/sessions/<date>/rollout-<time>-<session>.jsonl`.

A rollout records the items sent to the model, and the events shown to the user. The items include instructions that
Codex adds under the user's role, so events are believed wherever a rollout has them. The earliest have only items.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memoryd.capture.exchanges import Turn
from memoryd.system.json_text import parse_if_json
from memoryd.transfer.formats.entries import Format, Item, Remark, Transcript
from memoryd.transfer.formats.source import Source
from memoryd.transfer.formats.transcripts.base import Draft, Json, object_at, objects_in, text_at, texts_of, time_at

HOST = "codex"

_ADDED_BY_CODEX = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<[a-z_ -]{1,40}>|<image |Another language model started)"
)
_PATCHED_FILE = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_FAILED = re.compile(
    r'^(?:apply_patch verification failed|patch rejected|unsupported|aborted)|[Ee]xit[_ ]code"?: ?[1-9]'
)


class _Step(NamedTuple):
    what: Literal["prompt", "reply", "edit", "failure", "interruption"]
    texts: list[str]
    is_an_event: bool = True
    call: str = ""


def _recognises(source: Source) -> bool:
    return any(_header_in(line) or line.get("record_type") == "state" for line in source.first_objects[:2]) or any(
        line.get("type") in ("response_item", "event_msg") and "payload" in line for line in source.first_objects
    )


def _header_in(line: Json) -> Json:
    if line.get("type") == "session_meta":
        return object_at(line, "payload")
    is_early = {"id", "timestamp", "instructions"} <= line.keys() <= {"id", "timestamp", "instructions", "git", "cwd"}
    return line if is_early else {}


def _read(source: Source) -> Iterator[Item]:
    remarks: list[Remark] = []
    steps: list[tuple[int, str | None, _Step]] = []
    header: Json = {}
    folder, started = "", None
    for number, line in objects_in(source, remarks):
        # A fork may repeat the header of its original after its own.
        header, started = header or _header_in(line), started or time_at(line)
        payload = object_at(line, "payload") or line
        folder = folder or text_at(payload, "cwd") or _folder_named_in(payload)
        if step := _event(payload) if line.get("type") == "event_msg" else _item(payload):
            steps.append((number, time_at(line) or started, step))
    git = object_at(header, "git")
    session = text_at(header, "id") or source.name.removesuffix(".jsonl")[-36:] or HOST
    blank = Turn(HOST, session, "", branch=text_at(git, "branch") or None, commit=text_at(git, "commit_hash") or None)
    turns = [] if "subagent" in object_at(header, "source") else [one.finished() for one in _drafts(steps, blank)]
    yield Transcript(turns, folder, remote=text_at(git, "repository_url"), started=started)
    yield from remarks


def _drafts(steps: list[tuple[int, str | None, _Step]], blank: Turn) -> list[Draft]:
    has_events = {step.what for *_, step in steps if step.is_an_event} - {"reply"}
    drafts: list[Draft] = []
    for number, at, (what, texts, is_an_event, call) in steps:
        if what in has_events and not is_an_event:
            continue
        if what == "prompt":
            drafts.append(Draft(number, blank._replace(prompt="\n".join(texts), at=at)))
        elif drafts and what == "edit":
            drafts[-1].edits.setdefault(call, []).extend(texts)
        elif drafts and what == "failure":
            drafts[-1].edits.pop(call, None)
        elif drafts and (what == "interruption" or any(texts)):
            drafts[-1].reply = "\n".join(texts)
    return drafts


def _event(event: Json) -> _Step | None:
    """Later versions wrap these as completed items, under other names."""
    said = object_at(event, "item") if event.get("type") == "item_completed" else event
    kind, texts = said.get("type"), texts_of(said.get("message", said.get("content")))
    if kind in ("user_message", "UserMessage") and said.get("kind") in (None, "plain"):
        return _Step("prompt", texts)
    if kind in ("agent_message", "AgentMessage", "task_complete"):
        return _Step("reply", texts or texts_of(said.get("last_agent_message")))
    if kind in ("patch_apply_end", "FileChange"):
        changes = object_at(said, "changes") if said.get("success") or said.get("status") == "completed" else {}
        moved = (text_at(object_at(changes, file), "move_path") for file in changes)
        return _Step("edit", [*changes, *filter(None, moved)], call=text_at(said, "call_id") or text_at(said, "id"))
    return _Step("interruption", []) if kind == "turn_aborted" else None


def _item(item: Json) -> _Step | None:
    kind, call = text_at(item, "type"), text_at(item, "call_id")
    if kind == "message" and item.get("role") == "assistant":
        return _Step("reply", texts_of(item.get("content")), is_an_event=False)
    if kind == "message" and item.get("role") == "user":
        typed = [text for text in texts_of(item.get("content")) if not _ADDED_BY_CODEX.match(text)]
        return _Step("prompt", typed, is_an_event=False) if typed else None
    if kind.endswith("_call"):
        files = [file.strip() for text in _arguments_of(item) for file in _PATCHED_FILE.findall(text)]
        return _Step("edit", files, is_an_event=False, call=call) if files else None
    if kind.endswith("_call_output") and _FAILED.search(text_at(item, "output")[:2_000]):
        return _Step("failure", [], is_an_event=False, call=call)
    return None


def _arguments_of(call: Json) -> list[str]:
    """A patch is the input of a tool of its own, or part of a shell command."""
    given = parse_if_json(call.get("arguments")) or call.get("action")
    values = [call.get("input"), *(given.values() if isinstance(given, dict) else ())]
    flat = (one for value in values for one in (value if isinstance(value, list) else [value]))
    return [one for one in flat if isinstance(one, str) and "*** Begin Patch" in one]


def _folder_named_in(item: Json) -> str:
    """The earliest rollouts give the folder only to the model."""
    contexts = (text for text in texts_of(item.get("content")) if text.startswith("<environment_context>"))
    found = re.search(r"(?:<cwd>|Current working directory: )([^<\n]+)", next(contexts, ""))
    return found[1] if found else ""


FORMAT = Format(HOST, _recognises, _read)
