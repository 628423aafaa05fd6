"""Listing users, and deleting one with all that is theirs."""

from memoryd.records.core import Service


class Users(Service):
    pass
