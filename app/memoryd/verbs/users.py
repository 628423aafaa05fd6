"""The verbs about users, and their keywords."""

from memoryd.verbs.base import Group, Mode


class UserVerbs(Group[Mode]):
    _prefix, _tag = "users.", "users"
