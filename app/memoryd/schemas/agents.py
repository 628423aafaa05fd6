"""The coding agents on a machine that are connected to memoryd."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Connected:
    host: str
    hooks: bool
    tools: bool
    capture: bool
    last_heard: str | None
    problem: str | None = None
