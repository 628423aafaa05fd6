"""What a run finds, how it is printed, and the file that keeps it."""

import os
import platform
import sqlite3
import subprocess
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from statistics import median

from pydantic import BaseModel, TypeAdapter, computed_field


class Figure(BaseModel):
    name: str
    unit: str
    repeats: list[float]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def median(self) -> float:
        return median(self.repeats)


class Target(BaseModel):
    title: str
    value: float
    bound: float
    at_most: bool = False
    unit: str = "×"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reached(self) -> bool:
        return self.value <= self.bound if self.at_most else self.value >= self.bound

    @property
    def summary(self) -> str:
        return f"{rounded(self.value)}{self.unit} ({'≤' if self.at_most else '≥'} {self.bound:g})"


class Row(BaseModel):
    targets: list[Target]
    figures: list[Figure]
    scale: float = 1
    conditions: str = ""


_FILE = TypeAdapter(dict[str, Row])


def figure(name: str, unit: str, repeats: Iterable[float]) -> Figure:
    return Figure(name=name, unit=unit, repeats=[float(f"{value:.5g}") for value in repeats])


def ratio(above: Figure, below: Figure) -> float:
    """For figures that were measured in turns: taken within each repeat, so that a slow spell touches both."""
    return median(one / other for one, other in zip(above.repeats, below.repeats, strict=True))


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


@cache
def _commit() -> str:
    """Asked once, before the run's own results make the checkout dirty."""
    git = ["git", "describe", "--always", "--dirty"]
    try:
        return subprocess.run(git, cwd=Path(__file__).parent, capture_output=True, text=True).stdout.strip()
    except FileNotFoundError:
        return ""


def conditions() -> str:
    """Kept with each row, because one file can hold rows of several runs."""
    return (
        f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, commit {_commit() or 'unknown'}, {platform.system()} "
        f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}, "
        f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    )


def load(file: Path) -> dict[str, Row]:
    return _FILE.validate_json(file.read_bytes()) if file.exists() else {}


def save(file: Path, rows: dict[str, Row]) -> None:
    file.write_bytes(_FILE.dump_json(rows, indent=1) + b"\n")


def details(row: Row) -> str:
    lines = []
    for one in row.figures:
        spread = f" ({rounded(min(one.repeats))} to {rounded(max(one.repeats))})" if len(one.repeats) > 1 else ""
        lines.append(f"  {one.name:<68} {rounded(one.median):>9} {one.unit}{spread}")
    lines += [f"  => {one.title}: {one.summary}, {'reached' if one.reached else 'NOT reached'}" for one in row.targets]
    return "\n".join(lines)


def table(rows: dict[str, Row]) -> str:
    """In Markdown, as the docs show it."""
    lines = ["| Row | Measure | Result (target) | Reached |", "|---|---|--:|---|"]
    for name, row in rows.items():
        label = f"`{name}`" if row.scale == 1 else f"`{name}` at scale {row.scale:g}"
        lines += [
            f"| {label} | {one.title} | {one.summary} | {'yes' if one.reached else '**no**'} |" for one in row.targets
        ]
    return "\n".join(lines)
