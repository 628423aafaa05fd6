"""Readable files in the user's project. The server and its clients place them by the same rules."""
