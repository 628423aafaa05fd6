"""Gather the settings from their sources, and say where a wrong one came from."""

import logging
import os
from collections.abc import Callable, Mapping
from typing import Any

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource

from memoryd.config.places import CONFIG_VARIABLE, ENV_PREFIX, config_file
from memoryd.config.settings import ProjectRoot, Settings, anchored
from memoryd.config.yaml_block import BLOCK, Block, read_block
from memoryd.errors import ConfigError
from memoryd.schemas.base import field_errors, suggestion
from memoryd.schemas.reports import Lifetime

log = logging.getLogger(__name__)

_NESTED_KEYS = {"lifetimes": Lifetime.model_fields, "project_roots": ProjectRoot.model_fields}


def load_settings(**overrides: Any) -> Settings:
    """Read the configuration once. `overrides` win over the file and the variables."""
    block = _read_config_file()
    variables = EnvSettingsSource(Settings)()
    _warn_of_unknown_variables()

    def source(fault: Mapping[str, Any]) -> str:
        name: str = fault["loc"][0]
        if name in variables and name not in overrides:
            return ENV_PREFIX + name.upper()
        return block.place(fault["loc"]) if block and name not in overrides else "argument"

    return _validated(_layered(_given_in(block) if block else {}, variables, overrides), source)


def with_overrides(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    if not overrides:
        return settings
    already_read = dict(settings) | {"api_key_file": None}  # its key is in api_key by now
    return _validated(_layered(already_read, overrides), lambda _: "argument")


def _layered(*sources: Mapping[str, Any]) -> dict[str, Any]:
    """Later sources win. A key and a key file are two ways to give one setting, so either overrides both."""
    values: dict[str, Any] = {}
    for source in sources:
        if "api_key" in source or source.get("api_key_file"):
            values |= {"api_key": None, "api_key_file": None}
        values |= source
    return values


def _validated(values: dict[str, Any], source: Callable[[Mapping[str, Any]], str]) -> Settings:
    # Checked here, because pydantic-settings would obey `_env_file` and its kin, and accept any case.
    known = {name: value for name, value in values.items() if name in Settings.model_fields}
    faults: list[Any] = [{"type": "extra_forbidden", "loc": (name,)} for name in values if name not in known]
    try:
        settings = Settings(**known)
        if not faults:
            return settings
    except ValidationError as error:
        faults += error.errors()
    raise ConfigError("\n".join(f"{source(fault)}: {_describe(fault)}" for fault in faults))


def _read_config_file() -> Block | None:
    path = config_file()
    if path is None:
        return None
    block = read_block(path)
    if block is None:
        log.warning("%s has no settings under `%s:`, so none of it applies.", path, BLOCK)
    return block


def _given_in(block: Block) -> dict[str, Any]:
    """A setting with no value keeps its default. An unknown key with no value stays, to be refused."""
    known = Settings.model_fields
    values = {name: value for name, value in block.values.items() if value is not None or name not in known}
    for name in values.keys() & {"state_dir", "api_key_file", "project_roots", "default_project_root"}:
        values[name] = anchored(values[name], block.path.parent)
    return values


def _describe(fault: Mapping[str, Any]) -> str:
    error = field_errors([fault])[0]
    if fault["type"] != "extra_forbidden":
        return f"{error['field']}: {error['reason']}"
    location = fault["loc"]
    known = Settings.model_fields if len(location) == 1 else _NESTED_KEYS.get(location[0], {})
    return f"{error['field']}: is not a setting{suggestion(str(location[-1]), known, cutoff=0)}"


def _warn_of_unknown_variables() -> None:
    known = {CONFIG_VARIABLE, *(ENV_PREFIX + name.upper() for name in Settings.model_fields)}
    for variable in sorted(os.environ):
        if variable.startswith(ENV_PREFIX) and variable.upper() not in known:
            log.warning("%s is not a setting and is ignored%s", variable, suggestion(variable, known, cutoff=0.8))
