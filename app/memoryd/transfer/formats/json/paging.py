"""Whether a wrapper is one page of a longer reply."""

from typing import Any

from memoryd.transfer.formats.entries import Remark
from memoryd.transfer.formats.field_values import Fields

_ABOUT_THE_PAGE = ("pagination", "paging", "page_info", "meta", "metadata", "links")
_OTHER_PAGES = (
    *("next", "next_page", "next_url", "next_cursor", "next_page_token", "next_token", "next_page_offset"),
    *("previous", "prev", "has_more", "has_next", "has_next_page"),
)
_TOTALS = ("total", "total_count", "total_items", "total_results", "total_memories", "count")


def page_remark(number: int, wrapper: dict[str, Any]) -> list[Remark]:
    outer = Fields(wrapper)
    places = [outer, *(Fields(one) for name in _ABOUT_THE_PAGE if isinstance(one := outer.peek(name), dict))]
    held = sum(len(one) for one in wrapper.values() if isinstance(one, list))
    total = max((one for place in places for name in _TOTALS if type(one := place.peek(name)) is int), default=0)
    if 0 < held < total:
        return [Remark(number, f"This is one page of a longer reply: {held} of {total}. Import the other pages too.")]
    # A list under `next` is more likely things to do.
    links = (one for place in places for name in _OTHER_PAGES if not isinstance(one := place.peek(name), list))
    pages = (one for place in places for name in ("pages", "total_pages") if type(one := place.peek(name)) is int)
    if any(links) or max(pages, default=1) > 1:
        return [Remark(number, "This is one page of a longer reply. Import the other pages too.")]
    return []
