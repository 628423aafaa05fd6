"""What any layer may use: the clock, the disk, background jobs, caches, redaction and the version."""
