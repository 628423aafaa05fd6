"""Add memoryd to an agent's own configuration, or take it out again."""
