from pathlib import PurePosixPath, PureWindowsPath

import pytest

from memoryd.capture import exchanges
from memoryd.capture.exchanges import Turn, asked_and_reply, exchange_key, exchanges_of, path_in
from memoryd.schemas import records

TURN = Turn("codex", "monday", "Why does the upload retry?", "It no longer does: the retry doubled charges.")


def test_a_turn_becomes_a_valid_record_that_says_where_it_happened():
    turn = TURN._replace(files=["a.py", "b.py", "a.py"], branch="uploads", commit="ab12", at="2026-03-04T09:30:00Z")

    record = records.Upsert(**exchanges_of([turn])[0])

    assert record.kind == "exchange"
    assert asked_and_reply(record.content) == (TURN.prompt, TURN.reply)
    assert (record.session, record.source, record.sha) == ("monday", "codex", "ab12")
    assert (record.paths, record.metadata, record.created_at.day) == (["a.py", "b.py"], {"branch": "uploads"}, 4)


def test_the_key_depends_only_on_what_a_hook_and_a_transcript_see_alike():
    live = TURN._replace(prompt=f"<ide_opened_file>a.py</ide_opened_file>\n{TURN.prompt}", reply="", commit="ab12")
    stored = TURN._replace(prompt=exchanges.kept_prompt(live.prompt))
    assert exchange_key(live) == exchange_key(stored) == exchange_key(TURN)
    assert exchange_key(TURN) != exchange_key(TURN._replace(session="tuesday"))


def test_a_repeated_prompt_is_a_second_exchange():
    assert len({one["key"] for one in exchanges_of([TURN, TURN, TURN])}) == 3


@pytest.mark.parametrize("reply", ["Done.", "Готово, всё сделано.", "好的，已经完成了。", "Listo, ya está hecho."])
def test_small_talk_is_kept_only_if_it_changed_a_file(reply):
    turn = TURN._replace(prompt="ja, mach das bitte", reply=reply)
    assert exchanges_of([turn]) == []
    assert len(exchanges_of([turn._replace(files=["a.py"])])) == 1


def test_secrets_private_text_and_tool_output_are_left_out_and_the_size_is_bounded():
    prompt = f"Deploy with ghp_{'a1B2' * 9} <private>for Ann</private><task-notification>exit 7</task-notification>"
    [fields] = exchanges_of([TURN._replace(prompt=prompt + " soon" * 9_000, reply="word\x00 " * 9_000 + "last")])

    assert not any(text in fields["content"] for text in ("a1B2", "Ann", "exit 7", "\x00"))
    assert fields["content"].startswith("Asked: Deploy with")
    assert fields["content"].endswith("last")
    assert len(fields["content"]) < 6_100


def test_files_are_named_from_the_top_of_the_working_tree():
    root = PurePosixPath("/home/kim/shop")
    assert path_in(root, "/home/kim/shop/src/tax.py") == path_in(root, "./src/tax.py") == "src/tax.py"
    assert path_in(PureWindowsPath("C:/shop"), r"c:\shop\src\tax.py") == "src/tax.py"
    assert [path_in(root, file) for file in ("/tmp/plan.md", "../blog/a.md", "")] == [None] * 3
