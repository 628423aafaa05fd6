"""Saving, finding and forgetting through the tools."""

import pytest
from mcp import MCPError

from memoryd.mcp.tools import TOOLS


def test_without_a_key_a_fact_is_added_once_and_kept_for_good(host, memory, clock):
    first = host.call("memory_upsert", content="The timeout is 30 seconds")
    assert host.call("memory_upsert", content="The timeout is 30 seconds", key="") == {
        "added": False,
        "reason": "duplicate",
        "existing_id": first["id"],
    }
    assert host.call("memory_upsert", content="The timeout is 60 seconds")["added"]
    clock.advance(days=1_000)
    memory.compact()
    assert len(host.contents(query="timeout", kinds="fact")) == 2


def test_with_a_key_it_is_replaced_and_null_changes_nothing(host):
    first = host.call("memory_upsert", content="30 seconds", key="timeout", tags=["net"])
    second = host.call("memory_upsert", content="60 seconds", key="timeout", tags=None, kind=None)
    assert second == {"id": first["id"], "version": 2, "created": False}
    record = host.call("memory_get", id=first["id"])
    assert (record["content"], record["tags"]) == ("60 seconds", ["net"])


def test_a_conflict_gives_its_code_and_the_stored_record(host):
    host.call("memory_upsert", content="30 seconds", key="timeout")
    result = host.attempt("memory_upsert", content="60 seconds", key="timeout", expected_version=7)
    assert result.is_error
    assert result.content[0].text.startswith("version_conflict: expected_version is 7")
    assert "30 seconds" in result.content[0].text
    assert result.structured_content["record"]["version"] == 1
    assert "without a key" in host.refusal("memory_upsert", content="x", expected_version=1)


@pytest.mark.parametrize(
    ("sent", "stored"),
    [(["a"], ["a"]), ('["a"]', ["a"]), ("a", ["a"]), ("[wip] a", ["[wip] a"]), ("[1]", ["[1]"]), ("{}", ["{}"])],
)
def test_a_list_may_come_as_a_list_as_json_text_or_as_its_one_item(host, memory, sent, stored):
    memory.add("untagged")
    added = host.call("memory_upsert", content="tagged", tags=sent)
    assert memory.get(added["id"]).tags == stored
    assert host.contents(tags=sent) == ["tagged"]


def test_objects_may_come_as_json_text(host):
    old = host.call("memory_upsert", content="old", metadata={"ref": 1})["id"]
    host.call(
        "memory_upsert", content="new", metadata='{"ref": 1}', relations=f'[{{"type":"supersedes","to":"{old}"}}]'
    )
    assert host.contents(metadata='{"ref": 1}') == ["new"]


def test_a_forgotten_record_is_gone_and_can_be_saved_again(host):
    added = host.call("memory_upsert", content="Deploys are on Tuesday")
    assert host.call("memory_forget", id=added["id"])["content"] == "Deploys are on Tuesday"
    assert host.refusal("memory_get", id=added["id"]).startswith("not_found: ")
    assert host.call("memory_upsert", content="Deploys are on Tuesday")["added"]
    assert "Deploys are on Tuesday" in host.call("memory_context", query="deploy")["text"]


def test_no_slip_in_the_arguments_deletes_anything(host, memory):
    kept = memory.add("keep me").id
    slips = [{}, {"id": None}, {"id": ""}, {"id": "*"}, {"id": [kept]}, {"ids": kept}, {"project": "global"}]
    slips += [{"id": kept, "usr": "bob"}, {"id": kept, "user": ""}, {"id": kept, "dry_run": True}]
    for arguments in slips:
        assert host.refusal("memory_forget", **arguments).startswith(("invalid_input: ", "not_found: "))
    assert memory.get(kept).content == "keep me"


def test_every_tool_refuses_an_unknown_argument_by_name(host):
    for name in TOOLS:
        assert "usr: is not a known field; did you mean user?" in host.refusal(name, usr="ann")


def test_an_unknown_tool_is_a_protocol_error_that_names_the_nearest(host):
    with pytest.raises(MCPError, match="did you mean memory_lookup"):
        host.attempt("memory_look")


def test_the_connection_gives_the_scope_unless_a_call_names_one(connect, memory):
    ann = connect(user="ann", project="shop")
    here = memory.get(ann.call("memory_upsert", content="here")["id"])
    everywhere = memory.get(ann.call("memory_upsert", content="everywhere", project="global")["id"])
    assert [(one.user, one.project) for one in (here, everywhere)] == [("ann", "shop"), ("ann", "global")]
    assert connect(user="ann", project="blog").contents() == ["everywhere"]


def test_another_users_ids_are_not_found(connect, memory):
    task = memory.tasks.add("Ann's", user="ann").id
    session = memory.sessions.start(user="ann").session_id
    bob = connect(user="bob")
    for tool, arguments in [
        ("memory_get", {"id": task}),
        ("memory_forget", {"id": task}),
        ("task_update", {"action": "claim", "id": task, "assignee": "bob"}),
        ("task_update", {"action": "move", "id": task, "to": "in_progress"}),
        ("prepare_agent_task", {"session_id": session}),
        ("report_progress", {"session_id": session, "summary": "x"}),
        ("report_progress", {"session_id": session, "to": "building"}),
        ("finalize_session", {"session_id": session}),
    ]:
        assert bob.refusal(tool, **arguments).startswith("not_found: ")


def test_a_bug_is_logged_and_its_text_is_not_shown(host, memory, monkeypatch, caplog):
    def broken(**_):
        raise RuntimeError("private")

    monkeypatch.setattr(memory, "context", broken)
    assert host.refusal("memory_context") == "internal_error: memoryd hit a bug. The server's log has the cause."
    assert "RuntimeError: private" in caplog.text


@pytest.mark.parametrize("key", [None, "home"])
def test_saving_lists_the_records_that_it_may_outdate(host, key):
    old = host.call("memory_upsert", content="Bob lives in Berlin.")["id"]

    [similar] = host.call("memory_upsert", content="Bob moved from Berlin to Lisbon.", key=key)["similar"]

    assert (similar["id"], similar["content"]) == (old, "Bob lives in Berlin.")


def test_tags_in_one_text_are_split_at_commas(host, memory):
    saved = host.call("memory_upsert", content="Stripe retries webhooks", tags="billing, stripe")

    assert memory.get(saved["id"]).tags == ["billing", "stripe"]
    assert len(host.call("memory_lookup", tags="Stripe,billing")["results"]) == 1


def test_a_long_record_comes_with_the_passage_that_matched(host, memory):
    memory.add("Filler goes here. " * 150 + "The vault key rotates on Fridays.")
    memory.add("The vault is in the basement.")

    long, short = host.call("memory_lookup", query="vault key")["results"]

    assert "rotates on Fridays" in long["passage"]
    assert "passage" not in short


@pytest.mark.parametrize("keys", [(None, None), ("k", "k"), (None, "k")])
def test_one_sentence_with_no_kind_by_rest_and_by_the_tool_is_shown_once(api, host, memory, keys):
    sentence = "The walrus swims at noon."
    memory.add("A walrus is heavy, and eats clams from morning to night.")
    api.post("/v1/records", json={"content": sentence, "key": keys[0]})
    host.call("memory_upsert", content=sentence, key=keys[1])

    for query in ("walrus swims", None):
        shown = host.contents(query=query, limit=2)
        assert (len(shown), shown.count(sentence)) == (2, 1)
    assert host.call("memory_context", query="walrus")["text"].count(sentence) == 1
    assert host.contents(kinds=["fact"]) == [sentence]


def test_a_filter_and_shared_projects_may_come_as_json_text(host, memory):
    for amount in (5, 50):
        memory.add(f"A refund of {amount}", user="acme", project="handbook", metadata={"n": amount})
    asked = {"shared": '[{"user": "acme", "project": "handbook"}]', "where": '{"metadata.n": {"$gt": 20}}'}
    assert host.contents(query="refund", **asked) == ["A refund of 50"]
