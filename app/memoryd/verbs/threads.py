"""The verbs about threads, and their keywords."""

from memoryd.verbs.base import Group, Mode


class ThreadVerbs(Group[Mode]):
    _prefix, _tag = "threads.", "threads"
