"""Text analysis, the same for records and queries."""
