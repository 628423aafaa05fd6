from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from memoryd import Client
from memoryd.capture.exchanges import Turn, exchanges_of
from tests.processes import run_command

pytestmark = pytest.mark.browser


def test_the_overview_shows_what_is_installed_and_who_was_last_heard_from(page, start_server):
    assert run_command("install", "gemini").returncode == 0
    server = start_server()
    page.goto(server.url)
    agents = page.get_by_role("region", name="Agents").get_by_role("listitem")
    expect(agents).to_have_text(["Gemini CLIhooks and tools installed hereno hook has run yet"])

    with Client(server.url, project="shop") as client:
        for host, hours in (("codex", 5), ("claude-code", 4), ("codex", 2)):
            at = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
            client.upsert(**exchanges_of([Turn(host, at, "Why do uploads retry?", "They no longer do.", at=at)])[0])
    expect(agents).to_contain_text(
        ["CodexLast exchange 2 hours ago, in shop", "Claude CodeLast exchange 4 hours ago, in shop", "Gemini CLI"]
    )
