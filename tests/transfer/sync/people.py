"""People who each have a store, a clock and a user name of their own."""

from tests.clock import FakeClock


class Person:
    def __init__(self, name, open_memory, tmp_path, **settings):
        self.name, self.clock, self.folder = name, FakeClock(), tmp_path / "folder"
        self.memory = open_memory(state_dir=tmp_path / name, clock=self.clock, user=name, project="shop", **settings)

    def sync(self, folder=None, **options):
        self.clock.advance(seconds=1)
        return self.memory.sync_folder(folder or self.folder, **options)

    def records(self, **more):
        return self.memory.list(include_global=False, include_superseded=True, limit=1_000, **more).records

    def texts(self, **more):
        return sorted(record.content for record in self.records(**more))

    def view(self):
        """What must be the same in every store."""
        own = {"user", "version", "synced_from", "updated_at", "stale", "superseded_by"}
        return {record.id: record.model_dump(exclude=own) for record in self.records()}

    def history(self, record_id):
        return [version.content for version in self.memory.history(record_id).versions]


def files_in(folder):
    return {path.relative_to(folder): path.read_bytes() for path in sorted(folder.rglob("*.jsonl"))}


def text_in(folder):
    return b"".join(files_in(folder).values()).decode()


def sync_all(*people, **options):
    return [person.sync(**options) for person in (*people, *people)][len(people) :]
