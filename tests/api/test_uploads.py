"""The route by which the web page imports folders."""

import json

import pytest
from fastapi.testclient import TestClient

from memoryd.api.app import create_app
from memoryd.transfer.formats.json import synthetic_memory
from memoryd.transfer.imports import uploads
from tests.processes import run_command

TOOLS = "# Tools\n\n## Language\n\nPython 3.12 with uv, ruff and mypy on every commit.\n\n## Database\n\n"
SHOP = {
    "memory-bank/progress.md": "# Progress\n\n## Works\n\nThe cart is done, and so is paying by card.\n\n"
    "## Left\n\nRefunds, vouchers and the monthly invoice run. See [[tools]].\n",
    "memory-bank/tools.md": TOOLS + "We keep all of the data in one PostgreSQL server.\n",
}
BLOG = {
    "memory-bank/progress.md": "# Progress\n\n## Works\n\nPosts render from Markdown, with a feed for each tag.\n\n"
    "## Left\n\nComments need moderation before anybody may see them.\n",
    "memory-bank/tools.md": TOOLS + "We keep all of the data in one SQLite server.\n",
}


def bank_of(business):
    """Little of the template has been filled in."""
    rules = "".join(
        f"## {part}\n\nKeep the {part} short, and update it often.\n\n" for part in ("scope", "plan", "log")
    )
    return {"memory-bank/brief.md": f"# Brief\n\n## Goal\n\nA site for a {business}.\n\n{rules}"}


def lines(*entries):
    return "".join(json.dumps(one) + "\n" for one in entries)


def transcript(folder, prompt):
    common = {"sessionId": prompt[:4], "cwd": folder, "timestamp": "2026-03-04T10:00:00Z"}
    return lines(
        common | {"type": "user", "uuid": "1", "message": {"role": "user", "content": prompt}},
        common | {"type": "assistant", "uuid": "2", "message": {"role": "assistant", "content": "It is fixed now."}},
    )


def body_of(files, sent=(), **more):
    first = {"paths": list(files), "sent": [[name, len(files[name].encode())] for name in sent], **more}
    return json.dumps(first) + "\n" + "".join(files[name] for name in sent)


def upload(api, files, is_update=None, **options):
    """As the page does it. The reply also has what was `sent`."""
    sent = []
    while True:
        reply = api.post("/page/import", params=options, content=body_of(files, sent, is_update=is_update)).json()
        if not reply.get("wanted"):
            return reply | {"sent": sent}
        sent += reply["wanted"]


def totals(reply):
    return [sum(one[name] for one in reply["files"]) for name in ("imported", "updated", "skipped")]


def under(folder, files):
    return {f"{folder}/{name}": text for name, text in files.items()}


def comparable(export):
    """Without what follows from the time or from the folder's place: ids, and a hash in the metadata."""
    records = [json.loads(line) for line in export.splitlines()]
    texts = {one["id"]: one["content"] for one in records}
    for one in records:
        one["relations"] = [(link["type"], texts.get(link["to"])) for link in one.get("relations", ())]
        one.get("metadata", {}).pop("folder", None)
    fields = ("project", "kind", "key", "title", "content", "tags", "relations", "metadata", "source", "status")
    return sorted(json.dumps([one.get(name) for name in fields], sort_keys=True) for one in records)


def test_a_project_gives_the_records_that_the_command_does_and_its_code_is_not_sent(api, tmp_path):
    ticket = "syntheticMemory/features/cart/SHOP-1"
    memory = SHOP | {
        "docs/adr/0001-euros.md": "# Bill in euros\n\nOne ledger. See [the tools](../../memory-bank/tools.md).\n",
        ".aim/a.jsonl": lines({"id": "0a1b2c3d-0000-4000-8000-000000000001", "content": "The first wins."}),
        ".aim/b.jsonl": lines({"id": "0a1b2c3d-0000-4000-8000-000000000001", "content": "The second loses."}),
        f"{ticket}/summary.json": json.dumps({"ticket_id": "SHOP-1", "changes_made": "Added the cart."}),
        f"{ticket}/files.json": json.dumps({"files": ["cart.py"]}),
    }
    files = under("shop", memory | dict.fromkeys(["package.json", "README.md", "src/a.json", "CLAUDE.md"], "Code."))
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
    run_command("import", tmp_path / "shop", "--project", "shop", state_dir=tmp_path / "other")
    expected = comparable(run_command("export", state_dir=tmp_path / "other").stdout)

    reply = upload(api, files)

    assert len(expected) == 7
    assert comparable(api.get("/v1/export").text) == expected
    assert set(reply["sent"]) == under("shop", memory).keys()
    assert [one["path"] for one in reply["unread"]] == ["shop/CLAUDE.md"]
    assert [said for one in reply["files"] for said in one["remarks"] if "link" in said["reason"]] == []
    assert totals(upload(api, files)) == [0, 0, 7]


def test_two_banks_of_one_name_stay_apart_and_each_is_known_again(api, memory):
    def texts():
        return {one.content for one in memory.list(project="notes").records}

    upload(api, SHOP, default_project="notes")
    first = texts()
    second = upload(api, BLOG, default_project="notes")
    assert totals(second) == [3, 0, 1]
    assert "both are kept" in second["notes"][0]["reason"]
    both = texts()
    assert first < both

    for bank, old, new in ((BLOG, "anybody", "readers"), (SHOP, "monthly", "weekly")):
        edited = {name: text.replace(old, new) for name, text in bank.items()}
        assert totals(upload(api, edited, is_update=True, default_project="notes")) == [0, 1, 3]
    assert texts() == {text.replace("anybody", "readers").replace("monthly", "weekly") for text in both}


def test_a_bank_from_the_same_template_overwrites_nothing_unless_it_is_said_to_be_an_update(api, memory):
    def goals():
        return sorted(one.content for one in memory.list().records if "site" in one.content)

    upload(api, bank_of("bakery"))
    asked = upload(api, bank_of("clinic") | {"new/a.md": "Not yet."})
    [doubt] = asked["doubts"]
    assert (doubt["path"], asked["files"], memory.stats().records) == ("memory-bank", [], 4)
    assert "in 1 of 4 sections, such as “A site for a bakery.”" in doubt["reason"]

    assert totals(upload(api, bank_of("clinic"), is_update=False)) == [1, 0, 3]
    for business in ("bakery", "clinic"):
        assert totals(upload(api, bank_of(business))) == [0, 0, 4]
    assert goals() == ["A site for a bakery.", "A site for a clinic."]


@pytest.mark.parametrize(("is_update", "counts"), [(True, [0, 1, 3]), (False, [1, 0, 3])])
def test_a_page_that_comes_alone_also_waits_for_the_answer(api, is_update, counts):
    upload(api, bank_of("bakery"))
    page = {"brief.md": bank_of("clinic")["memory-bank/brief.md"]}
    asked = upload(api, page)
    assert (len(asked["doubts"]), asked["files"]) == (1, [])
    assert totals(upload(api, page, is_update=is_update)) == counts


def test_a_bank_that_has_only_grown_raises_no_doubt(api):
    upload(api, SHOP)
    grown = {name: f"{text}\n## Later\n\nMore on {name}.\n" for name, text in SHOP.items()}
    assert totals(upload(api, grown)) == [2, 0, 4]


def test_banks_are_known_again_after_their_projects_are_merged(api, memory):
    upload(api, SHOP, default_project="shop")
    upload(api, BLOG, default_project="blog")
    memory.merge_project("blog", "shop")
    edited = {name: text.replace("anybody", "readers") for name, text in BLOG.items()}
    assert totals(upload(api, edited, is_update=True, default_project="shop")) == [0, 1, 3]
    assert totals(upload(api, SHOP, default_project="shop")) == [0, 0, 4]


def test_a_transcript_of_a_project_that_is_not_captured_is_passed_over(open_memory):
    memory = open_memory(capture_except=["shop"])
    with TestClient(create_app(memory), base_url="http://localhost") as api:
        reply = upload(api, {"logs/1.jsonl": transcript("/home/ann/shop", "Why does the cart lose items?")})
    assert reply["unread"] == [{"path": "logs/1.jsonl", "reason": "capture is turned off for shop"}]
    assert memory.stats().records == 0


def test_a_table_does_not_overwrite_another_of_its_name_but_follows_its_own_edits(api, memory):
    table = "ID,Decision\n1,Bill in euros\n2,Ship on Fridays\n3,Keep carts a week\n"
    upload(api, {"decisions.csv": table})
    [other] = upload(api, {"decisions.csv": "ID,Decision\n1,Moderate comments\n"})["files"]
    assert (other["updated"], len(other["conflicts"])) == (0, 1)
    assert totals(upload(api, {"decisions.csv": table.replace("week", "month")})) == [0, 1, 2]
    assert "Bill in euros" in {one.content for one in memory.list().records}


def test_claude_codes_folder_goes_to_the_projects_that_it_names(api, memory):
    memory.add("Known already.", project="acme/shop")
    files = {
        "projects/-home-ann-code-shop/1.jsonl": transcript("/home/ann/code/shop", "Why does the cart lose items?"),
        "projects/-home-ann-code-shop/memory/MEMORY.md": "# Cart\n\nIt lives in Redis.\n",
        "projects/-home-ann-blog/memory/MEMORY.md": "# Feed\n\nIt is Atom.\n",
    }
    reply = upload(api, files, default_project="elsewhere")
    went = {one["path"]: one["destinations"][0]["project"] for one in reply["files"]}
    assert went == dict(zip(files, ["acme/shop", "acme/shop", "blog"], strict=True))


def test_a_key_confines_an_upload(api, memory):
    writer, reader = (memory.keys.create(user="ann", project="shop", read_only=one).key for one in (False, True))
    files = under("blog", SHOP | {"memory.jsonl": lines({"content": "Theirs.", "project": "blog"})})
    for key, options in ((reader, {}), (writer, {"user": "bob"}), (writer, {"default_project": "blog"})):
        api.headers["Authorization"] = f"Bearer {key}"
        assert api.post("/page/import", params=options, content=body_of(files, files)).status_code == 403
    assert sum(len(one["errors"]) for one in upload(api, files)["files"]) == 1
    assert [(one.user, one.project) for one in memory.projects().projects] == [("ann", "shop")]
    del api.headers["Authorization"]
    assert api.post("/page/import", content=body_of(files, files)).status_code == 401


def test_a_key_for_all_users_must_name_one_and_stays_in_its_project(api, memory):
    api.headers["Authorization"] = f"Bearer {memory.keys.create(all_users=True, project='shop').key}"
    files = under("blog", SHOP) | {"logs/1.jsonl": transcript("/home/ann/till", "Why does the cart lose items?")}
    assert api.post("/page/import", content=body_of(files, files)).status_code == 422
    upload(api, files, user="bob")
    assert [(one.user, one.project) for one in memory.projects().projects] == [("bob", "shop")]


def test_a_listed_path_is_never_looked_for_on_the_servers_disk(api, memory, tmp_path, monkeypatch):
    names = ["notes/a.md", "notes/features/cart/SHOP-1/summary.json", "notes/features/cart/SHOP-1/prompt.txt"]
    for name in (*names, "notes/unlisted.md"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("Of the server.", encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    reply = upload(api, dict(zip(names, ["Sent.", '{"changes_made": "Sent."}', "Sent."], strict=True)))
    assert (sorted(reply["sent"]), totals(reply)[0]) == (sorted(names), 2)
    assert "Of the server" not in api.get("/v1/export").text


def test_files_that_are_held_together_share_the_limit_of_one_document(api, memory, monkeypatch):
    for module in (uploads, synthetic_memory):
        monkeypatch.setattr(module, "MAX_DOCUMENT", 100)
    refusal = upload(api, {f"notes/{number}.md": "A short page. " * 5 for number in range(2)})
    assert (refusal["status"], memory.stats().records) == (413, 0)
    run = {"summary.json": '{"changes_made": "Added the cart."}', "z.txt": "A short text. " * 5}
    [report] = upload(api, under("features/cart/SHOP-1", run))["files"]
    assert "the folder's files are over" in json.dumps(report)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "must begin with a line of JSON"),
        ("[]", "body"),
        (body_of({"../a.md": "A."}), "must be a path such as"),
        (body_of({"/a.md": "A."}), "must be a path such as"),
        (body_of({"a/" * 64 + "a.md": "A."}), "at most 64 parts"),
        (body_of(SHOP, SHOP)[:-1], "is not as long as"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_refused_and_stores_nothing(api, memory, body, cause):
    refusal = api.post("/page/import", content=body)
    assert refusal.status_code == 422
    assert cause in refusal.json()["detail"]
    assert memory.stats().records == 0


def test_a_folder_with_no_memory_says_so(api):
    reply = upload(api, {"photos/cat.png": "?"})
    assert (reply["files"], reply["sent"]) == ([], [])
    assert reply["notes"][0]["reason"].startswith("It holds no .jsonl")
