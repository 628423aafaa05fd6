"""Other memory stores, each run in an environment of its own that holds nothing of memoryd."""
