"""The rules for adding, changing, reading and clearing records."""
