"""Tiny models, laid out as sentence-transformers and Optimum save theirs. `make test-semantic` runs these."""

import hashlib
import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from memoryd import UnavailableError
from memoryd.recall.embeddings.onnx import Onnx

pytestmark = pytest.mark.model

WORDS = {"?": (0, 0, 0.01), "car": (1, 0, 0), "dog": (0, 2, 0), "rain": (0, 0, 4), "automobile": (1, 0, 0)}
TEXT = "car dog rain"
POOLING = "1_Pooling/config.json"


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def build(folder):
    """A graph that looks each word up in WORDS. With `position_ids`, it multiplies that by the word's position."""
    import onnx
    import tokenizers
    from onnx import TensorProto, helper, numpy_helper

    def build(files=(), *, inputs=(), outputs=("last_hidden_state",), ids=TensorProto.INT64, external=False):
        (folder / "onnx").mkdir(parents=True, exist_ok=True)
        tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel({w: i for i, w in enumerate(WORDS)}, "?"))
        tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
        tokenizer.save(str(folder / "tokenizer.json"))
        for name, value in dict(files).items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(value))

        constants = {"table": np.array([*WORDS.values()], np.float32)}
        nodes = [helper.make_node("Gather", ["table", "input_ids"], ["words"])]
        if "position_ids" in inputs:
            constants["places"] = np.arange(100, dtype=np.float32)[:, None]
            nodes.append(helper.make_node("Gather", ["places", "position_ids"], ["place"]))
            nodes.append(helper.make_node("Mul", ["words", "place"], ["placed"]))
        tokens, declared = nodes[-1].output, []
        for name in outputs:
            if name in ("sentence_embedding", "pooler_output"):
                nodes.append(helper.make_node("ReduceSumSquare", tokens, [name], axes=[1], keepdims=0))
                declared.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 3]))
            else:
                nodes.append(helper.make_node("Identity", tokens, [name]))
                declared.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "length", 3]))
        taken = [
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 2, "past", 4])
            if name.startswith("past")
            else helper.make_tensor_value_info(name, ids, ["batch", "length"])
            for name in ("input_ids", "attention_mask", *inputs)
        ]
        weights = [numpy_helper.from_array(value, name) for name, value in constants.items()]
        graph = helper.make_graph(nodes, "tiny", taken, declared, weights)
        model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 14)])
        beside = {"save_as_external_data": external, "location": "model.onnx_data", "size_threshold": 0}
        onnx.save(model, folder / "onnx/model.onnx", **beside)
        return str(folder)

    return build


def modules(*types):
    return {
        "modules.json": [{"type": f"sentence_transformers.models.{t}", "path": f"{i}_{t}"} for i, t in enumerate(types)]
    }


def assert_gives(setting, expected, text=TEXT, **options):
    [vector] = Onnx(setting).embed([text], patience=1, **options)
    assert vector == pytest.approx(np.array(expected) / np.linalg.norm(expected), abs=1e-6)


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        ({}, (1, 4, 4)),
        ({"pooling_mode": "cls"}, (1, 0, 0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, (1, 0, 0)),
        ({"pooling_mode": "lasttoken"}, (0, 0, 1)),
        ({"pooling_mode_lasttoken": True}, (0, 0, 1)),
        ({"pooling_mode_max_tokens": True}, (1, 2, 4)),
        ({"pooling_mode_weightedmean_tokens": True}, (1, 10, 16)),
        ({"pooling_mode": ["lasttoken", "mean"]}, (0, 0, 4, 0.25, 1, 1)),
        ({"pooling_mode_mean_sqrt_len_tokens": True, "pooling_mode_cls_token": True}, (1, 0, 0, 0.5, 2, 2)),
    ],
)
def test_tokens_are_pooled_as_the_models_file_says(build, config, expected):
    assert_gives(build({POOLING: config}), expected, "car dog dog rain")


@pytest.mark.parametrize("file", ["model_quantized.onnx", "model_quint8_avx2.onnx"])
def test_the_setting_can_pick_the_8_bit_copy(build, folder, file):
    with pytest.raises(UnavailableError, match=r"Cannot get onnx/model_quantized\.onnx"):
        Onnx(build() + "#8bit")
    build(inputs=("position_ids",))
    (folder / "onnx/model.onnx").rename(folder / "onnx" / file)
    model = build()

    assert_gives(model, (1, 2, 4))
    assert_gives(model + "#8bit", (0, 2, 8))
    assert_gives(model + "#lasttoken#8bit", (0, 0, 1))
    assert_gives(model + "#8bit#lasttoken", (0, 0, 1))


def test_the_setting_can_name_the_pooling_of_a_model_that_does_not(build):
    assert_gives(build() + "#cls", (1, 0, 0))


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ({"outputs": ("token_embeddings", "sentence_embedding")}, (1, 4, 16)),
        ({"outputs": ("pooler_output", "last_hidden_state")}, (1, 2, 4)),
        ({"inputs": ("position_ids",)}, (0, 2, 8)),
        ({"inputs": ("token_type_ids", "past_key_values.0.key")}, (1, 2, 4)),
        ({"ids": 6}, (1, 2, 4)),
        ({"external": True}, (1, 2, 4)),
    ],
    ids=["sentence_embedding", "pooler_output", "position_ids", "decoder", "int32", "external data"],
)
def test_the_usual_shapes_of_graph_give_the_right_vector(build, shape, expected):
    assert_gives(build(**shape), expected)


def test_a_dense_layer_is_no_obstacle_when_the_graph_holds_it(build):
    files = modules("Transformer", "Pooling", "Dense") | {POOLING: {}}
    assert_gives(build(files, outputs=("token_embeddings", "sentence_embedding")), (1, 4, 16))


def test_queries_and_records_get_the_models_own_prompts(build):
    model = build({"config_sentence_transformers.json": {"prompts": {"query": "dog ", "document": "rain "}}})
    assert_gives(model, (1, 2, 0), "car", is_query=True)
    assert_gives(model, (1, 0, 4), "car")


@pytest.mark.parametrize(
    ("files", "shape", "cause"),
    [
        ({POOLING: {"pooling_mode": "attention"}}, {}, "pooling mode attention"),
        ({POOLING: {"pooling_mode_median_tokens": True}}, {}, "pooling mode median"),
        (modules("Transformer", "Pooling", "Dense") | {POOLING: {}}, {}, "Dense layer"),
        (modules("Transformer", "Pooling"), {}, "lacks 1_Pooling"),
        ({}, {"inputs": ("task_id",)}, "input task_id"),
        ({}, {"outputs": ("logits",)}, "not an embedding model"),
    ],
)
def test_a_model_that_would_give_wrong_vectors_is_refused(build, files, shape, cause):
    with pytest.raises(UnavailableError, match=cause):
        Onnx(build(files, **shape))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_pooling_file_saved_on_windows_is_read_and_a_cut_one_is_named(build, folder, encoding):
    model = build({POOLING: {}})
    (folder / POOLING).write_text('{\r\n"pooling_mode": "cls"\r\n}', encoding=encoding)
    assert_gives(model, (1, 0, 0))
    (folder / POOLING).write_text('{"pooling_mode": "c', encoding=encoding)
    with pytest.raises(UnavailableError, match=r"config\.json is not JSON"):
        Onnx(model)


def test_another_pooling_embeds_everything_again(build, open_memory):
    with open_memory(embedding_model=build({POOLING: {"pooling_mode": "lasttoken"}})) as memory:
        memory.add("car dog")
    memory = open_memory(embedding_model=build({POOLING: {"pooling_mode": "cls"}}))
    memory._embedder.follow()
    assert [match.content for match in memory.lookup("automobile").results] == ["car dog"]


def test_a_model_with_a_short_limit_still_reads_the_last_word(build, open_memory):
    model = build({"sentence_bert_config.json": {"max_seq_length": 16}})
    with open_memory(embedding_model=model) as memory:
        memory.add("so on " * 100 + "car", title="and " * 40)
    assert len(open_memory(embedding_model=model).lookup("automobile").results) == 1


class Hub(BaseHTTPRequestHandler):
    """As much of the Hugging Face hub as a download uses, serving one folder."""

    def do_GET(self):
        folder, commit, (path, *_) = self.server.folder, "c" * 40, self.path.split("?")
        files = {one.relative_to(folder).as_posix(): one.read_bytes() for one in folder.rglob("*") if one.is_file()}
        self.server.asked.append(path)
        if "/tree/" in path:
            listed = [{"type": "file", "path": n, "size": len(b), "oid": digest(b)} for n, b in files.items()]
            body = json.dumps(listed).encode()
        elif path.startswith("/api/"):
            body = json.dumps({"id": "tiny/model", "sha": commit}).encode()
        else:
            body = files[path.partition(f"/{commit}/")[2]]
        self.send_response(403 if self.server.failing in path else 200)
        for name, value in {"X-Repo-Commit": commit, "ETag": digest(body), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET  # noqa: N815 - http.server's name

    def log_message(self, *_):
        pass


def digest(data):
    return hashlib.sha1(data).hexdigest()


@pytest.fixture
def hub(folder, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.folder, server.failing, server.asked = folder, "nothing", []
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", url := f"http://127.0.0.1:{server.server_port}")
        template = url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_download_that_fails_in_part_is_refused_then_completed_then_needs_no_network(build, hub):
    build({POOLING: {"pooling_mode": "cls"}}, external=True)
    hub.failing = POOLING
    for _ in range(2):
        with pytest.raises(UnavailableError, match="Cannot get tiny/model"):
            Onnx("tiny/model")

    hub.failing = "nothing"
    assert_gives("tiny/model", (1, 0, 0))

    hub.asked.clear()
    assert_gives("tiny/model", (1, 0, 0))
    assert hub.asked == []


def test_the_first_releases_download_serves_while_the_hub_is_away_and_is_completed_later(build, hub, tmp_path):
    build({POOLING: {"pooling_mode": "cls"}})
    before = Onnx("tiny/model").name
    [cache] = (tmp_path / "cache").glob("models--*")
    shutil.rmtree(cache / "trees")

    hub.failing = "/"
    hub.asked.clear()
    assert Onnx("tiny/model").name == before
    assert not [path for path in hub.asked if "/tree/" in path]

    hub.failing = "nothing"
    next(cache.glob(f"snapshots/*/{POOLING}")).unlink()
    assert_gives("tiny/model", (1, 0, 0))
