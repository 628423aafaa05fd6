"""What backup, restore and doctor report."""

from pathlib import Path
from typing import Literal

from memoryd.schemas.base import Reply


class BackedUp(Reply):
    path: Path
    records: int
    """Live and archived."""
    bytes: int


class Restored(Reply):
    records: int
    set_aside: list[Path]
    """The folders that hold what was there before."""


class Finding(Reply):
    part: Literal["database", "index", "files"]
    detail: str


class Diagnosis(Reply):
    status: Literal["ok", "repairable", "repaired", "damaged"]
    records: int | None
    """None when the database cannot be read."""
    findings: list[Finding]
    set_aside: list[Path]
    """Folders of earlier files and databases, which erasure does not reach."""
