"""Conversations: the messages that share a session."""

from memoryd.records.core import Service


class Threads(Service):
    pass
