from concurrent.futures import ThreadPoolExecutor

import pytest

from memoryd.agents.hooks.handoff import with_reply
from tests.mcp.test_http import call

SUMMARY = "We are moving the cart from cookies to Redis. The expiry job remains."
REPLY = "Wrote the expiry job in jobs/expire.py; carts live for 14 days."


@pytest.fixture
def handoffs(memory):
    return lambda **scope: memory.list(kinds=["handoff"], all_projects=True, **scope).records


def test_the_next_session_starts_with_what_the_last_one_said(hook, handoffs):
    assert hook("PostCompact", SUMMARY) == hook("Stop", REPLY) == ""

    text = hook("SessionStart", session="tuesday")

    assert SUMMARY in text
    assert REPLY in text
    assert [(one.project, one.key, one.session) for one in handoffs()] == [("shop", "monday", "monday")]


@pytest.mark.parametrize("name", ["Stop", "PostCompact"])
def test_a_trivial_message_changes_nothing(hook, handoffs, name):
    hook("Stop", REPLY)
    before = handoffs()
    for text in ("Done.", "", None, "You're welcome! Let me know if you need anything else."):
        hook(name, text)
    assert handoffs() == before != []


def test_a_summary_outlasts_any_number_of_replies_and_yields_to_the_next_summary(hook, handoffs):
    hook("PostCompact", f"<analysis>Let me think.</analysis>\n<summary>\n{SUMMARY}\n\nSecond part.\n</summary>")
    for number in range(5):
        hook("Stop", f"Migrated table {number}.\n\nSummary: rows copied.")

    assert handoffs()[0].content.split("\n\n") == [
        "Last reply: Migrated table 4.\nSummary: rows copied.",
        f"Summary: {SUMMARY}\nSecond part.",
        "Earlier reply: Migrated table 3.\nSummary: rows copied.",
        "Earlier reply: Migrated table 2.\nSummary: rows copied.",
    ]
    hook("PostCompact", "All five tables are migrated to Redis.")
    assert handoffs()[0].content == "Summary: All five tables are migrated to Redis."


def test_one_event_sent_twice_is_kept_once(hook, handoffs):
    hook("Stop", REPLY)
    hook("Stop", REPLY)
    assert [(one.version, one.content.count(REPLY)) for one in handoffs()] == [(1, 1)]


def test_one_event_sent_20_times_at_once_is_kept_once(hook, handoffs):
    with ThreadPoolExecutor(20) as pool:
        list(pool.map(lambda _: hook("Stop", REPLY), range(20)))
    assert [(one.version, one.content.count(REPLY)) for one in handoffs()] == [(1, 1)]


def test_a_session_is_not_reminded_of_its_own_last_words(hook):
    hook("Stop", REPLY)
    assert hook("UserPromptSubmit", "the expiry job") == ""
    assert REPLY in hook("UserPromptSubmit", "the expiry job", session="tuesday")


@pytest.mark.parametrize("name", ["Stop", "PostCompact"])
def test_keys_never_reach_the_store(hook, handoffs, name):
    hook(name, f"Deployed staging \ud83d\x00 with the token ghp_{'a1B2' * 9}.")
    assert "Deployed staging" in handoffs()[0].content
    assert "a1B2" not in handoffs()[0].content


def test_a_long_reply_keeps_both_ends_and_no_part_of_a_key_that_the_cut_divides():
    text = with_reply("", f"First {'word ' * 144}ghp_{'a1B2' * 9} {'word ' * 2_000}last")
    assert text.startswith("Last reply: First")
    assert text.endswith("last")
    assert len(text) < 1_600
    assert "a1B2" not in text


@pytest.mark.parametrize("name", ["Stop", "PostCompact"])
def test_nothing_is_captured_into_global_unless_it_is_asked_for(hook, handoffs, tmp_path, monkeypatch, name):
    hook(name, REPLY, cwd=tmp_path)
    assert handoffs() == []
    monkeypatch.setenv("MEMORY_PROJECT", "global")
    hook(name, REPLY, cwd=tmp_path)
    assert [one.project for one in handoffs()] == ["global"]


def test_a_known_name_in_the_path_is_a_project_for_its_own_user_only(hook, memory, handoffs, tmp_path, monkeypatch):
    memory.add("Posts are Markdown.", user="kim", project="blog")
    hook("Stop", REPLY, cwd=tmp_path / "blog/drafts")
    monkeypatch.setenv("MEMORY_USER", "kim")
    hook("Stop", REPLY, cwd=tmp_path / "blog/drafts")
    assert (handoffs(), [one.project for one in handoffs(user="kim")]) == ([], ["blog"])


def test_a_session_stays_in_its_project_when_the_agent_changes_folder(hook, handoffs, shop, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(shop))
    hook("Stop", REPLY, cwd=tmp_path)
    assert [one.project for one in handoffs()] == ["shop"]


@pytest.mark.parametrize("hook_first", [True, False])
def test_one_record_sent_by_hook_single_add_batch_and_mcp_is_kept_once(hook, handoffs, api, hook_first):
    record = {"project": "shop", "kind": "handoff", "key": "monday", "session": "monday", "source": "claude-code"}
    record["content"] = with_reply("", REPLY)
    if hook_first:
        hook("Stop", REPLY)
    replies = [
        api.post("/v1/records", json=record).json(),
        api.post("/v1/records/batch", json={"records": [record]}).json()["results"][0],
        call(api, "memory_upsert", **record),
    ]
    hook("Stop", REPLY)

    [stored] = handoffs()
    assert stored.version == 1
    assert [reply.get("id") or reply["existing_id"] for reply in replies] == [stored.id] * 3


def test_a_models_lookup_leaves_out_the_ids_that_an_exchange_was_given(api, memory):
    memory.add(REPLY, kind="exchange", project="shop", metadata={"branch": "main", "given": [{"id": "a"}]})
    [found] = call(api, "memory_lookup", project="shop", query="expiry job")["results"]
    assert found["metadata"] == {"branch": "main"}
