import pytest

from memoryd.recall import search_box


def found(memory, query, **options):
    return [match.content for match in memory.lookup(query, limit=10, **options).results]


def test_an_unfinished_last_word_finds_the_words_that_start_with_it(memory):
    for text in ("Kubernetes runs the shop.", "The kubelet restarts.", "Minikube is for laptops."):
        memory.add(text)
    assert sorted(found(memory, "KUB", prefix=True)) == ["Kubernetes runs the shop.", "The kubelet restarts."]
    assert found(memory, "shop kub", prefix=True)[0] == "Kubernetes runs the shop."
    assert found(memory, "kub") == []
    assert found(memory, "kub ", prefix=True) == []


def test_a_word_that_is_stored_is_not_completed(memory):
    memory.add("The car is red.")
    memory.add("The carpet is blue.")
    assert found(memory, "car", prefix=True) == ["The car is red."]
    assert found(memory, "carp", prefix=True) == ["The carpet is blue."]


def test_completions_come_from_the_partitions_being_read_alone(memory):
    memory.add("zebra", user="ann")
    for word in ("zebu", "zebec", "zebrine", "zebroid", "zebrawood", "zeb"):
        memory.add(f"{word} {word}", user="bob")
        memory.add(f"{word} {word}", user="ann", project="other")
    assert found(memory, "zeb", prefix=True, user="ann") == ["zebra"]
    assert found(memory, "zeb", prefix=True, user="nobody") == []


def test_only_the_newest_records_give_completions_but_any_record_can_match_them(memory, monkeypatch):
    monkeypatch.setattr(search_box, "RECORDS_SEARCHED", 1)
    for text in ("quasar", "quartz, old", "filler", "quartz, new"):
        memory.add(text)
    assert sorted(found(memory, "qua", prefix=True)) == ["quartz, new", "quartz, old"]


@pytest.mark.parametrize(
    ("content", "query", "words"),
    [
        ("Deploying failed, so we wrote to the team.", "the deploys write", ["Deploying", "wrote"]),
        ("Call parseHttpHeader with MAX_POOL.", "header pool", ["parseHttpHeader", "POOL"]),
        ("Le café est fermé.", "cafe", ["café"]),
        ("我们明天部署数据库。", "部署", ["部署"]),
        ("<b>Migrations</b> come first.", "migra", ["Migrations"]),
    ],
)
def test_a_highlight_spells_the_matching_words_as_the_record_does(memory, content, query, words):
    memory.add(content)
    [match] = memory.lookup(query, highlight=True, prefix=True).results
    assert (match.highlight.passage, match.highlight.words) == (content, words)


def test_a_highlight_is_a_short_passage_around_the_match_and_covers_the_title(api):
    content = "Nothing to see here. " * 200 + "The otter sleeps. " + "Nor here. " * 200
    api.post("/v1/records", json={"content": content})
    api.post("/v1/records", json={"title": "Otters"})
    titled, long = api.post("/v1/lookup", json={"query": "otter", "highlight": True}).json()["results"]
    assert titled["highlight"] == {"passage": "", "words": ["Otters"]}
    assert "The otter sleeps." in long["highlight"]["passage"]
    assert len(long["highlight"]["passage"]) <= search_box.PASSAGE_LENGTH
    assert "highlight" not in api.post("/v1/lookup", json={"query": "otter"}).json()["results"][0]
