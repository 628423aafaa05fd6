"""Needs the `semantic` extra and a download, so only `make test-semantic` runs it."""

import pytest

from memoryd.recall.embeddings.onnx import Onnx

pytestmark = pytest.mark.model

MODEL = "Xenova/all-MiniLM-L6-v2"


def test_a_real_model_finds_a_paraphrase_by_hub_name_and_from_a_folder(open_memory):
    import huggingface_hub

    def check(model):
        with open_memory(embedding_model=model) as memory:
            memory.add("The physician prescribed antibiotics for the infection.")
            memory.add("Our build pipeline caches dependencies between runs.")
        memory = open_memory(embedding_model=model)
        assert memory.stats().pending_embeddings == 0
        [match] = memory.lookup("Which medicine did a doctor give?").results
        assert (match.content[:13], list(match.why)) == ("The physician", ["meaning"])
        assert memory.lookup("How tall is Mount Kilimanjaro?").results == []

    check(MODEL)
    check(huggingface_hub.try_to_load_from_cache(MODEL, "tokenizer.json").removesuffix("tokenizer.json"))


def test_a_vector_is_the_same_whatever_is_embedded_with_it():
    model = Onnx(MODEL)
    texts = ["Short.", "A much longer sentence about the deploy pipeline.", "Short.", "Of middling length."]
    alone = [model.embed([text], patience=1)[0].tolist() for text in texts]
    assert model.embed(texts, patience=1).tolist() == alone
