"""The results as an SVG: a bar for each target, which starts at the target and shows the margin on a log scale."""

import math
from html import escape

from benchmarks.speed.results import Row, Target

_WIDTH, _LINE, _TOP = 900, 22, 34
_TARGET_X, _DOUBLING = 660, 28
_FARTHEST = 3
# It paints its own background, since a page's theme need not be the one that the browser prefers.
_STYLE = (
    "text{font:12px system-ui,sans-serif;fill:#1f2328}.page{fill:#fff}line{stroke:#d0d7de}"
    ".target{stroke:#1f2328}.reached{fill:#0969da}.missed{fill:#bc4c00}"
    "@media(prefers-color-scheme:dark){text{fill:#e6edf3}.page{fill:#0d1117}line{stroke:#30363d}"
    ".target{stroke:#e6edf3}.reached{fill:#58a6ff}.missed{fill:#f0883e}}"
)


def chart(rows: dict[str, Row]) -> str:
    targets = [target for row in rows.values() for target in row.targets]
    height = _TOP + _LINE * len(targets) + 8
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" role="img">',
        f"<title>How far each result is from its target</title><style>{_STYLE}</style>",
        f'<rect class="page" width="{_WIDTH}" height="{height}" rx="6"/>',
        _text(_WIDTH - 10, 20, "result (target)", anchor="end"),
    ]
    for doublings, label in ((-_FARTHEST, "8× short"), (0, "target"), (_FARTHEST, "8× ahead")):
        x = _TARGET_X + doublings * _DOUBLING
        style = "grid" if doublings else "target"
        parts.append(f'<line class="{style}" x1="{x}" x2="{x}" y1="{_TOP - 6}" y2="{height - 6}"/>')
        parts.append(_text(x, 20, label, anchor="middle"))
    parts += [_bar(target, _TOP + _LINE * index) for index, target in enumerate(targets)]
    return "\n".join([*parts, "</svg>\n"])


def _bar(target: Target, y: int) -> str:
    margin = math.log2(target.value / target.bound) * (-1 if target.at_most else 1)
    length = max(2, round(min(abs(margin), _FARTHEST) * _DOUBLING))
    style, x = ("reached", _TARGET_X) if target.reached else ("missed", _TARGET_X - length)
    bar = f'<rect class="{style}" x="{x}" y="{y + 2}" width="{length}" height="14"/>'
    return _text(10, y + 13, target.title) + bar + _text(_WIDTH - 10, y + 13, target.summary, anchor="end")


def _text(x: int, y: int, words: str, *, anchor: str = "start") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'
