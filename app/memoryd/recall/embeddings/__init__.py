"""Matching by meaning, when `embedding_model` is set. It follows the writes and never holds one up."""
