"""Lookup: from text to terms, from terms to scores, from scores to records."""
