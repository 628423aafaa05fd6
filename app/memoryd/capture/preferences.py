"""The standing instructions of a prompt that may be kept, for hooks and the import of transcripts alike."""

from memoryd.capture.exchanges import typed_by_user
from memoryd.capture.instructions import standing_instructions
from memoryd.system.redaction import redact

_GAP = "[PRIVATE]"


def instructions_in(prompt: str) -> list[str]:
    """None with a private part: without it, "never deploy to <private>Acme</private> servers" says something else."""
    return [words for words in standing_instructions(redact(typed_by_user(prompt, gap=_GAP))) if _GAP not in words]
