"""Backup, restore and doctor. They work beside `Memory`, because the store may be in no state to be opened."""
