import json

from hypothesis import given, settings
from hypothesis import strategies as st

from memoryd.agents.hosts.json_edit import parse, rewritten

TEXTS = st.text('a/*,"\\]} é\n', max_size=4)
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("abc"), inner, max_size=3),
    max_leaves=6,
)
DOCUMENTS = st.dictionaries(st.sampled_from("abc"), VALUES, max_size=3)
INDENTS = st.sampled_from([None, 2, "\t"])


def with_comments(document, indent):
    return json.dumps(document, indent=indent).replace("\n", ' // a "note", {\n') + "\n/* end */"


@settings(deadline=None, derandomize=True)
@given(DOCUMENTS, DOCUMENTS, INDENTS)
def test_the_text_holds_the_new_values(old, new, indent):
    assert parse(rewritten(with_comments(old, indent), old, new), allows_comments=True) == new
    assert json.loads(rewritten(json.dumps(old, indent=indent), old, new)) == new


@settings(deadline=None, derandomize=True)
@given(DOCUMENTS, VALUES, INDENTS)
def test_undoing_an_addition_gives_back_the_same_text(old, value, indent):
    new = {key: [*one, {"ours": value}] if isinstance(one, list) else one for key, one in old.items()} | {"z": value}
    text = with_comments(old, indent)
    assert rewritten(rewritten(text, old, new), new, old) == text
