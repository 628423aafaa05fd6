import json

from benchmarks.standing.fit import corpus_file, fit, further_prompts, labelled
from memoryd.capture.instructions import Model


def test_a_fit_carries_over_to_prompts_on_other_subjects():
    """On a part of the corpus, to be quick."""
    model = Model(1.5, fit(corpus_file("backend")[::2] + corpus_file("markers")).get)
    passed = {True: [], False: []}
    for prompt in corpus_file("web"):
        passed[prompt.has_rule].append(prompt.score(model) > model.threshold)
    assert sum(passed[True]) / len(passed[True]) >= 0.65
    assert sum(passed[False]) / len(passed[False]) <= 0.04


def test_only_the_marked_part_of_a_prompt_is_an_example_of_a_rule():
    passages = labelled("Fix the build. «Never push to main.»").passages
    assert [(one.text, is_rule) for one, is_rule in passages] == [
        ("Fix the build.", False),
        ("Never push to main.", True),
    ]


def test_further_prompts_move_the_weights_and_leave_no_word_in_them(tmp_path):
    own = [labelled(line) for line in ["«never use tabs»", "«never use var»", "fix the build", "fix the page"]]
    (tmp_path / "sessions.jsonl").write_text(json.dumps({"turns": [{"prompt": "zanzibar is never ready"}] * 3}))
    (session,) = further_prompts(tmp_path)
    weights = fit(own + session)
    assert weights.get("word never", 0) < fit(own)["word never"]
    assert "zanzibar" not in " ".join(weights)
