"""memoryd's JSONL, other tools' JSON, and JSON of any shape."""
