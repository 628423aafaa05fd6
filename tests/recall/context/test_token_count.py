import pytest

from memoryd.recall.context.token_count import estimate_tokens


@pytest.mark.parametrize(
    ("text", "real"),
    [
        ("The deploy failed because the migration ran after the restart, so we reordered the steps.", 17),
        ("def retry(self, *, attempts: int = 3) -> None:\n    for _ in range(attempts):\n        self._send()\n", 29),
        ("我们修改了用户身份验证，并且把超时时间改成了六十秒。", 23),
        ("01a2ac2c-5422-733a-8bb2-58592dde77f2 2026-03-18", 30),
        ("Die Verbindung zur Datenbank wurde unerwartet geschlossen.", 14),
        ("🎉🚀✅ done", 9),
    ],
)
def test_the_estimate_is_high_but_not_absurd(text, real):
    """`real` is the larger of the counts by cl100k_base and o200k_base."""
    assert real <= estimate_tokens(text) <= 2.2 * real


def test_every_id_costs_the_same():
    ids = ("01a2c973-1a2b-7c3d-9e4f-a1b2c3d4e5f6", "01900000-0000-7000-8000-000000000001")
    assert [estimate_tokens(f"- [{one} 2026") for one in ids] == [32, 32]
