"""The database. No other package writes SQL or knows which database is in use.

`Store` hands out transactions; the other modules are plain functions that take one.
"""
