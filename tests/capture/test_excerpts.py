import pytest

from memoryd.capture.excerpts import excerpt, has_open_ends, opening_words
from memoryd.capture.prose import shortened, subject_of

REPLY = """Perfect! All tests pass. Here's a summary:
## Changes
Moved the basket totals into `cart/totals.py`. The receipt printer was reformatted along the way.
```python
total = sum(line.price for line in basket)
```
| File | Lines changed in it |
The voucher field now accepts lowercase codes.
Rounding happens once per order, because rounding each line lost cents.
**Next steps:**
- Drop the legacy totals table
Shall I deploy the basket service to staging?"""


def test_an_excerpt_leaves_out_chatter_code_questions_and_things_to_do():
    assert excerpt(REPLY, 1_000) == (
        "Moved the basket totals into `cart/totals.py`. The receipt printer was reformatted along the way. "
        "The voucher field now accepts lowercase codes. "
        "Rounding happens once per order, because rounding each line lost cents."
    )


def test_a_short_one_has_the_conclusion_then_the_subject_or_else_the_reason():
    assert excerpt(REPLY, 125).endswith(
        "totals.py`. Rounding happens once per order, because rounding each line lost cents."
    )
    on_vouchers = excerpt(REPLY, 125, about=subject_of("lowercase voucher codes"))
    assert on_vouchers.endswith("totals.py`. The voucher field now accepts lowercase codes.")


@pytest.mark.parametrize(
    "fragment",
    ["Location: `cart/totals.py:12`.", "- `empty basket (no lines)`", "Added a chapter on vouchers that explains:"],
)
def test_a_fragment_is_no_sentence(fragment):
    assert excerpt(f"{fragment}\nTotals are rounded once.", 1_000) == "Totals are rounded once."


def test_a_sentence_that_points_back_comes_only_with_the_one_before():
    reply = "Totals are rounded once.\nHere is the new query:\nThis avoids locking the orders table."
    assert excerpt(reply, 1_000) == "Totals are rounded once."
    assert excerpt(reply.replace("Here is the new query:", ""), 1_000).endswith("the orders table.")


def test_things_to_do_come_first_where_they_are_wanted():
    assert "Drop the legacy totals table" in excerpt(REPLY, 150, with_to_dos=True)


def test_no_half_sentence_comes_from_where_a_long_reply_was_cut():
    sentences = [f"Shelf {number} now holds the winter boots." for number in range(100, 200)]
    found = excerpt(shortened(" ".join(sentences), 250), 1_000).replace(". ", ".\n").split("\n")
    assert {sentences[0], sentences[-1]} <= set(found) <= set(sentences)


def test_sentences_end_without_spaces_too():
    assert excerpt("我们把购物车迁移到了缓存服务。订单表的主键改成了随机编号。", 20) == "我们把购物车迁移到了缓存服务。"


@pytest.mark.parametrize(
    ("reply", "is_open"),
    [("Moved 3 of the 7 tables.", True), ("Orders are moved; refunds remain.", True), ("Moved 7 of 7 tables.", False)],
)
def test_unfinished_work_is_told_from_finished(reply, is_open):
    assert has_open_ends(reply) == is_open


def test_a_prompt_is_cut_after_a_sentence_or_else_between_words():
    assert opening_words("Move the cart to Redis. Keep the cookies for now.", 40) == "Move the cart to Redis."
    assert opening_words("move the cart to redis and keep the cookies", 25) == "move the cart to redis …"
