"""Configuration: defaults, then the `memory:` block of a YAML file, then `MEMORY_*` variables."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memoryd.config.places import config_file

if TYPE_CHECKING:
    from memoryd.config.loading import load_settings
    from memoryd.config.settings import Settings

__all__ = ["Settings", "config_file", "load_settings"]


def __getattr__(name: str) -> Any:
    """Imported late: they load pydantic, which is too slow for a hook that only needs `config.quick`."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("memoryd.config.loading"), name)
