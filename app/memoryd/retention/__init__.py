"""How long records live, and the compaction that acts on it."""
