"""mem0 on its default vector store, Qdrant in local mode. With `infer=False` it calls no LLM."""

from pathlib import Path

from mem0 import Memory

from benchmarks.peers.driver import Note, main
from benchmarks.peers.minilm import DIMENSIONS, MiniLM

_USER = "default"


class Store:
    def __init__(self, folder: Path, model: Path) -> None:
        vectors = {"path": str(folder / "qdrant"), "on_disk": True, "embedding_model_dims": DIMENSIONS}
        self._memory = Memory.from_config(
            {"vector_store": {"provider": "qdrant", "config": vectors}, "history_db_path": str(folder / "history.db")}
        )
        self._memory.embedding_model = MiniLM(model)

    def add(self, note: Note) -> None:
        metadata = {"tags": note["tags"], "paths": note["paths"]}
        self._memory.add(note["content"], user_id=_USER, metadata=metadata, infer=False)

    def add_many(self, notes: list[Note]) -> None:
        """One call takes one `metadata`, so these go without tags and paths."""
        self._memory.add([{"role": "user", "content": note["content"]} for note in notes], user_id=_USER, infer=False)

    def count(self) -> int:
        return int(self._memory.vector_store.client.count(self._memory.collection_name).count)

    def search(self, query: str, limit: int) -> list[str]:
        return [one["memory"] for one in self._memory.search(query, top_k=limit, filters={"user_id": _USER})["results"]]


if __name__ == "__main__":
    main(Store)
