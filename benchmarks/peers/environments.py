"""Install the peers under a work folder, fill their stores and run jobs in them."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from benchmarks.notes import Note
from benchmarks.server import Process, launched

MODEL = "Xenova/all-MiniLM-L6-v2"
MCP_SERVICE = "mcp-memory-service"

_ONNX = ("onnxruntime==1.32.0", "tokenizers==0.23.3")
_MOST_TOKENS = 256
# They inherit nothing else, so they find none of the user's keys, proxies or settings.
_SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "ORT_DISABLE_TELEMETRY": "1",
    "LANGSMITH_TRACING": "false",
    "MEM0_TELEMETRY": "false",
    "OPENAI_API_KEY": "unused",
    "MCP_MDNS_ENABLED": "false",
    "MCP_MEMORY_ONNX_ALLOW_DOWNLOAD": "0",
    "MCP_MEMORY_ONNX_PROVIDERS": "CPUExecutionProvider",
    "MCP_ALLOW_ANONYMOUS_ACCESS": "true",
    "PYTHONPATH": str(Path(__file__).parents[2]),
}


class Recipe(NamedTuple):
    module: str
    requirements: tuple[str, ...]


RECIPES = {
    MCP_SERVICE: Recipe("mcp_service", ("mcp-memory-service[sqlite]==12.4.0", "sqlite-vec==0.1.9", *_ONNX)),
    "mem0": Recipe("mem0_store", ("mem0ai==2.2.1", *_ONNX)),
    "langgraph": Recipe(
        "langgraph_store", ("langgraph-checkpoint-sqlite==3.1.2", "sqlite-vec==0.1.9", "orjson", *_ONNX)
    ),
}


def model_folder(work: Path) -> Path:
    """The weights and tokenizer that every system embeds with."""
    folder = work / "model"
    if not (tokenizer := folder / "tokenizer.json").exists():
        try:
            from huggingface_hub import hf_hub_download
        except ImportError:
            sys.exit('The peers and the semantic rows need the semantic extra: pip install ".[semantic]".')
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(hf_hub_download(MODEL, "onnx/model.onnx"), folder / "model.onnx")
        settings = json.loads(Path(hf_hub_download(MODEL, "tokenizer.json")).read_bytes())
        # As published it pads every text to 128 tokens, which memoryd ignores and a peer would pay for.
        settings["padding"], settings["truncation"]["max_length"] = None, _MOST_TOKENS
        tokenizer.write_text(json.dumps(settings))
    return folder


class Peer:
    def __init__(self, name: str, work: Path) -> None:
        self.name = name
        self._recipe = RECIPES[name]
        self._home = work / "peers" / name
        self._python = str(self._home / "venv" / "bin" / "python")
        self._model = model_folder(work)
        self._install()

    def filled(self, records: Sequence[Note]) -> Path:
        """A store that holds just these records. It is kept, and an interrupted filling goes on."""
        digest = hashlib.sha256(json.dumps([self._recipe.requirements, records]).encode()).hexdigest()[:12]
        store = self._home / f"store-{len(records)}-{digest}"
        with FileLock(f"{store}.lock"):
            if not (done := store / "filled").exists():
                print(f"Filling {self.name} with {len(records):,} records", flush=True)
                if (stored := self.run(store, verb="fill", notes=records)) != len(records):
                    sys.exit(f"{self.name} was given {len(records)} records, but holds {stored}. Delete {store}.")
                done.touch()
        return store

    def run(self, store: Path, **job: object) -> Any:
        """Call a verb of `driver` in the peer's own process."""
        store.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "job.json")).write_text(json.dumps(job))
            command = [self._python, "-m", f"benchmarks.peers.{self._recipe.module}"]
            command += map(str, (file, store, self._model))
            done = subprocess.run(command, env=self._environment(store), cwd=store, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{self.name} failed:\n{done.stderr[-3000:]}")
            return json.loads(file.read_bytes())

    @contextmanager
    def serving(self, store: Path) -> Iterator[Process]:
        """The HTTP server of mcp-memory-service, the one peer that has one."""
        command = [self._python, "-m", "uvicorn", "mcp_memory_service.web.app:app", "--host=127.0.0.1", "--port=0"]
        with launched([*command, "--no-access-log"], environment=self._environment(store), folder=store) as process:
            yield process

    def _environment(self, store: Path) -> dict[str, str]:
        places = {"MCP_MEMORY_BASE_DIR": str(store), "MCP_MEMORY_SQLITE_PATH": str(store / "memory.db")}
        return {"PATH": os.defpath, "HOME": str(self._home), **_SETTINGS, **places}

    def _install(self) -> None:
        receipt, wanted = self._home / "installed", " ".join(self._recipe.requirements)
        if not receipt.exists() or receipt.read_text() != wanted:
            print(f"Installing {wanted}", flush=True)
            subprocess.run([_python_with_extensions(), "-m", "venv", "--without-pip", self._home / "venv"], check=True)
            pip = [sys.executable, "-m", "pip", "--python", self._python, "install", "--quiet", "--no-compile"]
            subprocess.run([*pip, *self._recipe.requirements], check=True)
            receipt.write_text(wanted)
        if self.name == MCP_SERVICE:
            cache = self._home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx"
            if not cache.exists():
                shutil.copytree(self._model, cache)


def _python_with_extensions() -> str:
    for python in filter(None, (sys.executable, shutil.which("python3", path=os.defpath), shutil.which("python3"))):
        probe = [python, "-c", "import sqlite3; sqlite3.Connection.enable_load_extension"]
        if subprocess.run(probe, capture_output=True).returncode == 0:
            return python
    sys.exit("The peers need a python3 on the PATH whose SQLite can load extensions, such as Debian's.")
