"""The exports of chat services."""
