"""mcp-memory-service's default storage, without its server."""

import asyncio
import sys
from pathlib import Path
from typing import Any

from mcp_memory_service.models.memory import Memory
from mcp_memory_service.storage.sqlite_vec import SqliteVecMemoryStorage
from mcp_memory_service.utils.hashing import generate_content_hash

from benchmarks.peers.driver import Note, main


class Store:
    def __init__(self, folder: Path, model: Path) -> None:
        self._run = asyncio.new_event_loop().run_until_complete
        self._storage = SqliteVecMemoryStorage(str(folder / "memory.db"))
        self._run(self._storage.initialize())
        # Without the model it would go on, with hashes for vectors.
        if type(self._storage.embedding_model).__name__ != "ONNXEmbeddingModel":
            sys.exit(f"mcp-memory-service did not load the model in {model}.")

    def add(self, note: Note) -> None:
        # By default it searches before each add, and refuses a text that is like another.
        self._run(self._storage.store(_memory(note), skip_semantic_dedup=True))

    def add_many(self, notes: list[Note]) -> None:
        self._run(self._storage.store_batch([_memory(note) for note in notes]))

    def count(self) -> int:
        return int(self._run(self._storage.count_all_memories()))

    def search(self, query: str, limit: int) -> list[str]:
        return [result.memory.content for result in self._run(self._storage.retrieve(query, n_results=limit))]


def _memory(note: Note) -> Any:
    content = note["content"]
    return Memory(content, generate_content_hash(content), tags=note["tags"], metadata={"paths": note["paths"]})


if __name__ == "__main__":
    main(Store)
