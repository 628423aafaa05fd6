"""No reply floods a model's context, and none hides that it was cut."""

from memoryd.system.json_text import compact_json

ROOM = 24_000


def test_each_read_of_a_thousand_long_records_is_bounded_and_says_there_is_more(host, memory):
    kinds = ("fact", "task")
    memory.add_batch([{"content": f"{n} " + "deployment " * 300, "kind": kinds[n % 2]} for n in range(1_000)])
    newest, most = host.call("memory_lookup"), host.call("memory_lookup", limit=200)
    context, board = host.call("memory_context"), host.call("task_board", limit=1_000)
    assert max(len(compact_json(reply)) for reply in (newest, most, context, board)) < ROOM
    assert len(newest["results"]) == 3 < len(most["results"])
    assert all(match["truncated"] == ["content"] for match in most["results"])
    assert all(reply["more"] for reply in (newest, most, board, host.call("task_board")))
    assert context["omitted"] > 0
    assert board["counts"]["backlog"] == 500


def test_a_complete_reply_says_that_there_is_no_more(host, memory):
    memory.add_batch([{"content": str(n), "kind": "task"} for n in range(3)])
    found = host.call("memory_lookup")
    assert (len(found["results"]), found["more"], host.call("task_board")["more"]) == (3, False, False)
    assert host.call("memory_lookup", limit=2)["more"]
    assert not any("truncated" in match for match in found["results"])


def test_long_content_is_read_in_pages(host, memory):
    content = " ".join(map(str, range(9_000)))
    record_id = memory.add(content).id
    pages = [host.call("memory_get", id=record_id)]
    while "next_offset" in pages[-1]:
        pages.append(host.call("memory_get", id=record_id, offset=pages[-1]["next_offset"]))
    assert "".join(page["content"] for page in pages) == content
    assert max(len(compact_json(page)) for page in pages) < ROOM


def test_lists_and_metadata_are_cut_too(host, memory):
    tags = [f"{n:0100}" for n in range(500)]
    record_id = memory.add("x", tags=tags, metadata={"small": 1, "large": "y" * 50_000}).id
    for record in (host.call("memory_lookup")["results"][0], host.call("memory_get", id=record_id)):
        assert len(compact_json(record)) < ROOM
        assert (record["truncated"], record["tags"][0], record["metadata"]) == (
            ["tags", "metadata"],
            tags[0],
            {"small": 1},
        )


def test_a_budget_beyond_what_hosts_accept_is_refused(host):
    for tool in ("memory_context", "prepare_agent_task"):
        assert "budget_tokens: should be less than or equal to 8000" in host.refusal(tool, budget_tokens=8_001)
