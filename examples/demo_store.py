"""Fill a running memoryd with a few weeks of an invented shop's memory, to try the web page on.

    make run
    .venv/bin/python examples/demo_store.py

It writes only to the project `example-shop`, as agent_loop.py does, which adds sessions.
"""

import argparse
from datetime import UTC, datetime, timedelta
from typing import Any

import httpx

PROJECT = "example-shop"
# Days ago, kind, text, tags.
RECORDS = [
    (41, "rule", "Never log card numbers, not even in tests.", "payments"),
    (40, "decision", "Deploy only after the migration has run on a copy of production.", "deploy"),
    (38, "fact", "The catalogue is rebuilt every night at 02:00 UTC.", "catalogue"),
    (33, "preference", "Keep pull requests under 400 lines.", "review"),
    (32, "decision", "Refunds go through the payments queue, so a retry cannot pay twice.", "payments refunds"),
    (31, "learning", "Checkout tests need the clock frozen, or they fail around midnight.", "tests checkout"),
    (30, "fact", "Prices are stored in cents, as integers.", "payments"),
    (24, "incident", "A deploy on Friday dropped every cart: Redis was restarted without persistence.", "deploy cart"),
    (23, "decision", "Carts live in PostgreSQL. Redis only caches them.", "cart"),
    (23, "learning", "Deploying twice within a minute leaves two workers on the old code.", "deploy"),
    (21, "research", "The payment provider allows 100 requests a second for each account.", "payments"),
    (17, "note", "The search box ignores accents, but the category filter does not.", "catalogue"),
    (16, "fact", "Staging is deployed on every merge; production needs a tag.", "deploy"),
    (12, "research", "The image library's version 9 no longer reads HEIC by default.", "uploads"),
    (11, "learning", "Thumbnails are slow because each size decodes the original again.", "uploads"),
    (10, "decision", "Order emails are sent after the transaction commits.", "orders"),
    (9, "note", "Gift cards and discount codes are rounded differently.", "checkout"),
    (6, "learning", "The tax service answers 200 with an error in the body.", "checkout"),
    (5, "fact", "An unpaid order holds its stock for 15 minutes.", "orders"),
    (3, "decision", "Feature flags are removed within a month of a full rollout.", "deploy"),
    (2, "note", "Ask support which refund reasons they still use.", "refunds"),
]
TASKS: list[dict[str, Any]] = [
    {"title": "Round gift cards like discount codes", "priority": "high"},
    {"title": "Make the category filter ignore accents"},
    {"title": "Decode each upload once", "status": "in_progress", "assignee": "builder"},
    {"title": "Check the tax service's body for errors", "status": "testing", "assignee": "builder"},
    {"title": "Move carts to PostgreSQL", "status": "done"},
]


def fill(http: httpx.Client) -> None:
    def add(path: str, days: int, **fields: Any) -> str:
        created = (datetime.now(UTC) - timedelta(days=days)).isoformat()
        reply = http.post(path, json={"project": PROJECT, "created_at": created, **fields}).raise_for_status().json()
        return str(reply.get("id") or reply["existing_id"])

    if http.get("/v1/records", params={"project": PROJECT, "key": "demo-0"}).raise_for_status().json()["records"]:
        return
    ids = [add("/v1/records", days, kind=kind, content=text, tags=tags.split()) for days, kind, text, tags in RECORDS]
    tasks = [add("/v1/tasks", 4, key=f"demo-{number}", **task) for number, task in enumerate(TASKS)]
    carts = {
        "title": "Where carts live",
        "content": "Carts live in PostgreSQL. Redis caches them for ten minutes, and may be restarted at any time.",
        "paths": ["shop/cart/store.py"],
        "relations": [{"type": "caused_by", "to": ids[7]}, {"type": "done_in", "to": tasks[-1]}],
    }
    http.patch(f"/v1/records/{ids[8]}", json=carts).raise_for_status()
    http.patch(f"/v1/records/{ids[1]}", json={"pinned": True}).raise_for_status()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--url", default="http://127.0.0.1:8750")
    url = parser.parse_args().url
    with httpx.Client(base_url=url, trust_env=False) as http:
        try:
            fill(http)
        except httpx.ConnectError:
            raise SystemExit(f"No memoryd answers at {url}. Start one with `make run`, or pass --url.") from None
    print(f"Open {url}/#/?project={PROJECT}")


if __name__ == "__main__":
    main()
