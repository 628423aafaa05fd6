from hypothesis import example, given, settings
from hypothesis import strategies as st

from memoryd.recall.text import terms


@settings(derandomize=True, max_examples=500, database=None)
@given(st.text("abcCXS19.,;:!?()\"`'/\\@_-+#é", max_size=8))
@example("4-byte")
def test_the_quick_ways_for_ascii_give_the_terms_that_the_full_pattern_does(chunk):
    pieces = terms._PIECE.finditer(terms.fold(chunk))
    assert terms._terms(chunk) == terms._piece_terms(pieces)
