"""The files of a local model: where they are, and what they say about using it."""

import json
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

from memoryd.recall.embeddings import pooling
from memoryd.recall.embeddings.models import USUAL_TOKENS, failure

_GRAPHS = ("onnx/model.onnx", "model.onnx")
# As Transformers.js and sentence-transformers name them. Of the latter's, this one runs on any processor.
_GRAPHS_IN_8_BITS = ("onnx/model_quantized.onnx", "onnx/model_quint8_avx2.onnx", "model_quantized.onnx")
_TOKENIZER = "tokenizer.json"
_MODULES = "modules.json"
_TRANSFORMER = "sentence_bert_config.json"
_PROMPTS = "config_sentence_transformers.json"
_POOLING = "1_Pooling"
_MOST_TOKENS = 512
_HUB_SECONDS = 3.0


class ModelFolder(NamedTuple):
    graph: Path
    tokenizer: Path
    pooling: list[str]
    further_layers: list[str]
    """Such as Dense, which comes after the pooling. Only a graph that pools for itself can hold them."""
    most_tokens: int
    lower_case: bool
    query_prompt: str
    record_prompt: str


def read_model(name: str, *, in_8_bits: bool = False) -> ModelFolder:
    """`name` is a folder, or a model on the Hugging Face hub."""
    graphs = _GRAPHS_IN_8_BITS if in_8_bits else _GRAPHS
    folder = Path(name).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or name.startswith(".")):
        folder = _download(name, graphs)
    graph = next((folder / one for one in graphs if (folder / one).is_file()), None)
    if graph is None or not (folder / _TOKENIZER).is_file():
        raise failure(f"Cannot get {graphs[0]} and tokenizer.json from {name}.", "model_not_found")

    layers = {one["type"].rpartition(".")[2]: one["path"] for one in _json(folder / _MODULES) or ()}
    pooling_file = folder / layers.get("Pooling", _POOLING) / "config.json"
    if "Pooling" in layers and not pooling_file.is_file():
        raise failure(f"{name} lacks {pooling_file.relative_to(folder)}, which {_MODULES} names.", "model_not_found")
    pooled, transformer = _json(pooling_file), _json(folder / _TRANSFORMER)
    prompts = _json(folder / _PROMPTS).get("prompts") or {} if pooled.get("include_prompt", True) else {}
    return ModelFolder(
        graph=graph,
        tokenizer=folder / _TOKENIZER,
        pooling=pooling.modes_in(pooled),
        further_layers=sorted(layers.keys() - {"Transformer", "Pooling", "Normalize"}),
        most_tokens=min(transformer.get("max_seq_length") or USUAL_TOKENS, _MOST_TOKENS),
        lower_case=bool(transformer.get("do_lower_case")),
        query_prompt=prompts.get("query") or "",
        record_prompt=prompts.get("document") or prompts.get("passage") or "",
    )


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise failure(f"{path} is not JSON: {error}.") from error


def _download(name: str, graphs: Sequence[str]) -> Path:
    """All the files or an error, so that one which failed to arrive is not taken for one that the model lacks."""
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import disable_progress_bars

    # Once a model is here, starting needs no network, and the hub cannot change it underneath the vectors.
    cached = hub.try_to_load_from_cache(name, _TOKENIZER)
    commit = Path(cached).parent.name if isinstance(cached, str) else None
    offline = commit is not None and _cannot_be_checked(name, commit)
    for graph in graphs:
        # A large model keeps its weights beside the graph, under names like these.
        weights = [f"{graph}*", graph.replace("model.onnx", "Constant_*")]
        wanted = [*weights, _TOKENIZER, _MODULES, _TRANSFORMER, _PROMPTS, "*Pooling/config.json"]
        try:
            with disable_progress_bars() if commit else nullcontext():
                folder = Path(
                    hub.snapshot_download(name, revision=commit, allow_patterns=wanted, local_files_only=offline)
                )
        except (OSError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise failure(f"Cannot get {name} from the Hugging Face hub: {reason}", "model_not_found") from error
        if (folder / graph).is_file():
            break
    return folder


def _cannot_be_checked(name: str, commit: str) -> bool:
    """The first release kept no list of a model's files. With no network, asking for one is retried for long."""
    import huggingface_hub as hub

    with suppress(hub.errors.CachedRepoTreeNotFoundError):
        hub.get_cached_repo_tree(name, revision=commit)
        return False
    with suppress(Exception):  # its HTTP library's errors share no base with its own
        hub.model_info(name, timeout=_HUB_SECONDS)
        return False
    return True
