"""The coding agents that memoryd connects to: for each, where its settings are and how it speaks to a hook.

Every hook imports one of them, so only `install` and the modules that edit files may import anything slow.
"""

from importlib import import_module

from memoryd.agents.hosts.base import Host

NAMES = ("claude-code", "codex", "gemini", "opencode", "cursor")


def host_named(name: str) -> Host:
    host: Host = import_module(f"{__name__}.{name.replace('-', '_')}").HOST
    return host
