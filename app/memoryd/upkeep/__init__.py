"""Looking after a store: compaction, the JSONL files, backups, checks, the state folder and API keys."""
