"""Context: the records that matter, as one block of text within a budget."""
