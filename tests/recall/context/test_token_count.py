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
