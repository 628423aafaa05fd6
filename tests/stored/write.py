"""Store a database of the current schema, with every feature used: `python -m tests.stored.write`."""

import shutil
from datetime import timedelta
from tempfile import TemporaryDirectory

from benchmarks.durability.stores import Clock, throwaway
from benchmarks.durability.upgrades import STORED, head_revision
from memoryd import Memory
from memoryd.store import rows, vectors
from tests.contents import exported, load

EVERY_FIELD = {
    **{name: f"a {name}" for name in ("title", "author", "source", "phase", "status", "assignee", "category", "key")},
    "severity": "high",
    "fingerprint": "f1",
    "sha": "abc123",
    "pr_number": 5,
    "priority": 1,
    "iteration": 2,
    "tags": ["zoo"],
    "paths": ["src/pool.py"],
    "links": [{"url": "https://example.org", "type": "doc"}],
    "confidence": 0.5,
    "pinned": True,
    "metadata": {"nested": [1, None]},
    "expires_at": "2099-01-01T00:00:00Z",
}


def fill(memory, clock):
    memory.add("the walrus swims 用户 \u2028", kind="incident", **EVERY_FIELD)
    old = memory.add("timeout is 30 seconds", kind="fact").id
    memory.upsert("timeout is 45 seconds", kind="fact", key="timeout")
    memory.upsert("timeout is 60 seconds", kind="fact", key="timeout", relations=[{"type": "supersedes", "to": old}])
    memory.add("an ancient otter", created_at=clock.now - timedelta(days=100))
    memory.verify(memory.add("another user's", user="kim@example.org", project="Shop").id)
    memory.add("inside the duplicate window")
    memory.add("sent once", kind="message", idempotency_key="once")
    memory.delete(memory.add("deleted").id)
    load(memory, [{"id": "line-1", "content": "imported"}])
    memory.tasks.claim(memory.tasks.add("feed the seals").id, "ann")
    session = memory.sessions.start("build a pool", ticket="T-1").session_id
    memory.sessions.iterate(session, "dug a hole", decisions=["use salt water"])
    memory.sessions.phase(session, "building")
    memory.sessions.finalize(session, changes_made="a pool")
    memory.scratch.put(memory.sessions.start("still open").session_id, "depth", {"metres": 3})
    memory.events.publish("skill_invoke", name="digging")
    memory.keys.create(user="kim@example.org", shared=[{"user": "default", "project": "global"}])
    memory.keys.revoke(memory.keys.create(user="ann", project="shop", read_only=True).id)
    memory.keys.create(user="deleted")
    memory.users.delete("deleted")
    memory.add("shared with the team", project="till")
    memory.rename_project("till", "checkout")
    with TemporaryDirectory() as folder:
        memory.sync_folder(folder, project="checkout")

    def embed(tx):
        vectors.start_over(tx, signature="stored", setting="stored")
        vectors.save(tx, [(rows.by_id(tx, old), b"\x00\x3c" * 4)])

    memory._store.write(embed)
    memory.compact()


if __name__ == "__main__":
    folder = STORED / head_revision()
    with throwaway() as settings:
        with Memory(settings, clock=(clock := Clock()), background=False) as memory:
            fill(memory, clock)
            export = exported(memory)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(settings.state_dir, folder / "state", ignore=shutil.ignore_patterns("*.lock", "projects"))
    (folder / "export.jsonl").write_bytes(export)
    print(f"Wrote {folder}")
