"""The user's project: which one a folder belongs to, and the readable files that sessions leave in it."""
