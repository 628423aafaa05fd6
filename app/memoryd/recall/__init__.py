"""Finding records: from text to terms, from terms to scores, from scores to results or a context."""
