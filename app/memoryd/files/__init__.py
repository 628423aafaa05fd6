"""Memory as files: the JSONL files that follow the database, export and import."""
