"""LangGraph's SqliteStore, with a vector index on the content."""

import sqlite3
import uuid
from pathlib import Path

from langgraph.store.base import PutOp
from langgraph.store.sqlite import SqliteStore

from benchmarks.peers.driver import Note, main
from benchmarks.peers.minilm import DIMENSIONS, MiniLM

_NAMESPACE = ("default",)


class Store:
    def __init__(self, folder: Path, model: Path) -> None:
        embed = MiniLM(model).embed
        # Its documentation says `fields`, but it reads `text_fields`, and without them embeds the whole value.
        index = {"dims": DIMENSIONS, "embed": lambda texts: list(map(embed, texts)), "text_fields": ["content"]}
        self._connection = sqlite3.connect(folder / "store.db", check_same_thread=False, isolation_level=None)
        self._store = SqliteStore(self._connection, index=index)
        self._store.setup()

    def add(self, note: Note) -> None:
        self._store.put(_NAMESPACE, uuid.uuid4().hex, note)

    def add_many(self, notes: list[Note]) -> None:
        self._store.batch([PutOp(_NAMESPACE, uuid.uuid4().hex, note) for note in notes])

    def count(self) -> int:
        return int(self._connection.execute("SELECT count(*) FROM store_vectors").fetchone()[0])

    def search(self, query: str, limit: int) -> list[str]:
        return [item.value["content"] for item in self._store.search(_NAMESPACE, query=query, limit=limit)]


if __name__ == "__main__":
    main(Store)
