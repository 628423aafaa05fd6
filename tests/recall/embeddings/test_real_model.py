"""Needs the `semantic` extra and a download, so only `make test-semantic` runs it."""

import hashlib

import pytest

from memoryd.recall.embeddings.onnx import Onnx
from memoryd.store import vectors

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


def test_the_8_bit_copy_makes_its_own_vectors_and_finds_the_same(open_memory):
    def stored_by(model):
        with open_memory(embedding_model=model) as memory:
            memory.add("The physician prescribed antibiotics for the infection.")
        with open_memory(embedding_model=model) as memory, memory._store.read() as tx:
            return vectors.signature(tx), len(memory.lookup("Which medicine did a doctor give?").results)

    (whole, found), (small, found_again) = stored_by(MODEL), stored_by(f"{MODEL}#8bit")
    assert (whole != small, found, found_again) == (True, 1, 1)


def test_a_vector_is_the_same_whatever_is_embedded_with_it():
    model = Onnx(MODEL)
    texts = ["Short.", "A much longer sentence about the deploy pipeline.", "Short.", "Of middling length."]
    alone = [model.embed([text], patience=1)[0].tolist() for text in texts]
    assert model.embed(texts, patience=1).tolist() == alone


def test_the_end_of_a_russian_passage_is_read(open_memory, monkeypatch):
    read, embed = [], Onnx.embed

    def noting(model, texts, **options):
        read.extend(model._tokenizer.encode(text, padding=None, truncation=None).ids for text in texts)
        return embed(model, texts, **options)

    monkeypatch.setattr(Onnx, "embed", noting)
    with open_memory(embedding_model=MODEL) as memory:
        memory.add("".join(f"Пароли хранятся в сейфе на этаже номер {number}. " for number in range(23)))

    assert sum(map(len, read)) > 700
    assert max(map(len, read)) <= 256


def test_the_first_releases_vectors_are_kept(open_memory):
    with open_memory(embedding_model=MODEL) as memory:
        memory.add("Anything.")
    with open_memory()._store.read() as tx:
        assert vectors.signature(tx) == f"{MODEL}#90387606|384|{hashlib.sha256(MODEL.encode()).hexdigest()}"
