"""Records as people read them."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import quote

from memoryd.cli.output import print_table, say
from memoryd.system.silent_turns import or_metadata

if TYPE_CHECKING:
    from memoryd.schemas.records import Record

# What would start emphasis, a link, HTML, a table cell or a mention in a pull request.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&#!$]")


def gist(record: "Record", longest: int = 160) -> str:
    said = ": ".join(filter(None, (record.title, record.content.strip())))
    text = " ".join(or_metadata(said, record.metadata)[: 4 * longest].split())
    return text if len(text) <= longest else text[: longest - 1] + "…"


def print_records(records: Sequence["Record"], *, with_project: bool = False) -> None:
    def row(record: "Record") -> list[str]:
        kind = record.kind + " (pinned)" * record.pinned + " (stale)" * record.stale
        return [record.id, record.created_at.date().isoformat(), *[record.project] * with_project, kind, gist(record)]

    print_table(("Id", "Date", *["Project"] * with_project, "Kind", "Text"), map(row, records))


def print_record(record: "Record") -> None:
    for name, value in record.model_dump(mode="json", exclude_defaults=True, exclude={"content"}).items():
        say(f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}")
    if record.content:
        say(f"\n{record.content}")


def related_history(records: Sequence["Record"]) -> str:
    """A block for a pull request, in which stored text is only text."""
    return "\n".join(["### Related history", "", *map(_history_line, records)]) if records else ""


def _history_line(record: "Record") -> str:
    facts = [record.created_at.date().isoformat(), _plain(record.severity or ""), _plain((record.sha or "")[:12])]
    facts += [f"#{record.pr_number}"] if record.pr_number is not None else []
    links = (link for link in record.links if link.url.startswith(("https://", "http://")))
    facts += [f"[{_plain(link.type or 'link')}]({quote(link.url, safe=':/?&=#%+,;@')})" for link in links]
    return f"- **{_plain(record.kind)}**: {_plain(gist(record, 300))} ({', '.join(filter(None, facts))})"


def _plain(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split())).replace("@", "@\u200b")
