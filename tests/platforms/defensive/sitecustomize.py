"""With this folder on PYTHONPATH, every process opens SQLite in defensive mode, as Apple's build does."""

import sqlite3

_connect = sqlite3.connect


def connect(*arguments, **options):
    connection = _connect(*arguments, **options)
    connection.setconfig(sqlite3.SQLITE_DBCONFIG_DEFENSIVE)  # from Python 3.12
    return connection


sqlite3.connect = sqlite3.dbapi2.connect = connect
