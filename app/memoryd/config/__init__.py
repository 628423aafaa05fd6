"""Configuration: defaults, then the `memory:` block of a YAML file, then `MEMORY_*` variables."""

from memoryd.config.loading import config_file, load_settings
from memoryd.config.settings import Settings

__all__ = ["Settings", "config_file", "load_settings"]
