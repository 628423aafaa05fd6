"""What each event reads from memory or writes to it."""

from memoryd.agents.hooks import arrival, given, keeping, opening, reminders, syncing
from memoryd.agents.hooks.visit import Visit


def answer(visit: Visit) -> str:
    """The text to add to the agent's context, which may be none."""
    keeping.respect_exceptions(visit)
    if text := _handle(visit):
        given.note(visit)
    return text


def _handle(visit: Visit) -> str:
    match visit.event.name:
        case "SessionStart":
            visit.seen.prune()
            visit.tell_of_name()
            keeping.keep_abandoned_turns(visit)
            text = opening.at_start(visit)
            syncing.at_start(visit)  # last, so that the hook does not share the machine with it
            return text
        case "SubagentStart":
            return opening.for_subagent(visit)
        case "UserPromptSubmit":
            keeping.begin_turn(visit)
            visit.tell_of_name()
            syncing.at_prompt(visit)
            keeping.keep_instructions(visit)
            return _joined(arrival.rules_of_project(visit), _once_said(visit), reminders.at_prompt(visit))
        case "PostToolUse" if visit.event.file:
            if visit.event.is_edit:
                keeping.note_edit(visit)
            return _joined(arrival.rules_of_project(visit), reminders.at_file(visit))
        case "Stop" if visit.install.capture:
            keeping.end_turn(visit, visit.event.text)
        case "Stop":
            keeping.keep_reply(visit)
        case "PostCompact":
            keeping.keep_summary(visit)
        case "SessionEnd":
            keeping.end_turn(visit)
            syncing.at_end(visit)
    return ""


def _once_said(visit: Visit) -> str:
    if not visit.install.capture:
        return ""
    from memoryd.agents.hooks import remarks  # it loads the model, which no other event needs

    return remarks.at_prompt(visit)


def _joined(*texts: str) -> str:
    return "\n".join(filter(None, texts))
