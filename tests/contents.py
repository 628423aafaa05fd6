"""What a store holds, in forms that are easy to compare."""

import io
import json


def listed(memory, **filters):
    return [record.content for record in memory.list(**filters).records]


def found(memory, query=None, **filters):
    return [match.content for match in memory.lookup(query, **filters).results]


def exported(memory, **extent):
    with memory.export(**extent) as file:
        return file.read()


def parsed(data):
    return [json.loads(line) for line in data.split(b"\n") if line]


def as_jsonl(*entries):
    return b"".join(json.dumps(entry).encode() + b"\n" for entry in entries)


def load(memory, data, **options):
    """Import bytes, or a list of entries."""
    return memory.import_(io.BytesIO(data if isinstance(data, bytes) else as_jsonl(*data)), **options)
