"""One run of the hook. No failure leaves here: to Claude Code, exit code 2 means "block the user's prompt"."""

import sys
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from memoryd.agents.hooks.event import Event, parse_event
from memoryd.agents.hooks.handlers import answer
from memoryd.agents.hooks.seen import Seen
from memoryd.agents.hooks.visit import Install, Visit
from memoryd.config.places import default_state_dir
from memoryd.config.quick import quick_settings
from memoryd.errors import MemorydError

_LONGEST_WARNING = 500


def respond(data: bytes, overrides: Mapping[str, Any]) -> dict[str, Any] | None:
    """The JSON to print for the event in `data`, if any. `overrides` win over the settings."""
    try:
        event = parse_event(data)
    except MemorydError as error:
        print(f"memoryd: {error.detail}", file=sys.stderr)
        return None
    if event is None:
        return None
    # The flag is the user's consent. The setting of the same name can only withdraw it.
    install = Install(**{name: value for name, value in overrides.items() if name in Install._fields})
    scope = {name: value for name, value in overrides.items() if name in ("user", "project")}
    seen, context = None, ""
    notices: list[str] = []
    try:
        settings = quick_settings()._replace(**scope)
        seen = Seen(settings.state_dir, event.session, event.agent)
        with ExitStack() as stack:
            visit = Visit(event, settings, install, seen, stack)
            notices = visit.notices  # the user hears of what was remembered even if a later step fails
            context = answer(visit) if settings.enabled else ""
    except Exception as error:  # noqa: BLE001 - a hook must never fail the agent
        notices += _warnings(event, error, seen)
    reply: dict[str, Any] = {}
    if context:
        reply["hookSpecificOutput"] = {"hookEventName": event.name, "additionalContext": context}
    if notices:
        reply["systemMessage"] = "\n".join(f"memoryd: {notice}" for notice in notices)
    return reply or None


def _warnings(event: Event, error: Exception, seen: Seen | None) -> list[str]:
    cause = error.detail if isinstance(error, MemorydError) else f"{type(error).__name__}: {error}"
    print(f"memoryd: {cause}", file=sys.stderr)
    if event.name in ("PostCompact", "SessionEnd"):
        return []  # Claude Code discards their messages, so the one warning would be spent unseen
    try:
        first = (seen or Seen(default_state_dir(), event.session)).claim_warning()
    except (OSError, MemorydError):
        first = event.name == "SessionStart"
    return [f"going on without memory. {cause[:_LONGEST_WARNING]}"] if first else []
