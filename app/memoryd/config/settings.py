"""Every setting, with its default and its bounds."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from memoryd.config.places import ENV_PREFIX, default_state_dir
from memoryd.schemas.base import Request
from memoryd.schemas.queries import MAX_MATCHES
from memoryd.schemas.reports import Days, Lifetime
from memoryd.schemas.values import Label, Name
from memoryd.system.json_text import parse_json
from memoryd.system.key_file import read_key

_VARIABLE = re.compile(r"\$[{A-Za-z_]|%\w+%")

_HOST = re.compile(r"\*|(\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9_])?|\[[0-9a-f:.]+\]")


def anchored(value: Any, base: Path) -> Any:
    """Start relative folders at `base`, so that every working directory finds the same ones."""
    if isinstance(value, list):
        return [anchored(item, base) for item in value]
    if isinstance(value, dict) and "path" in value:
        return value | {"path": anchored(value["path"], base)}
    if isinstance(value, str) and value.strip()[:1] not in ("", "~") and not _VARIABLE.match(value):
        return str(base / value)
    return value


def _as_meant(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if not value.strip():
        raise ValueError("must not be blank")
    if _VARIABLE.match(value):
        raise ValueError("starts with a variable, which is not expanded; write the full path, or ~ for the home folder")
    if any(char < " " for char in value):
        raise ValueError("holds a control character; in YAML, put a path with backslashes in single quotes")
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        raise ValueError("cannot be a file name in this locale; set PYTHONUTF8=1") from None
    return value


def _absolute(path: Path) -> Path:
    try:
        return path.expanduser().absolute()
    except RuntimeError:
        raise ValueError("starts with a ~ that names no home folder") from None


AbsolutePath = Annotated[Path, BeforeValidator(_as_meant), AfterValidator(_absolute)]


def _mapping_from_text(value: Any) -> Any:
    value = parse_json(value)
    return {name: item for name, item in value.items() if item is not None} if isinstance(value, dict) else value


def _list_from_text(value: Any) -> Any:
    if isinstance(value, str) and not value.lstrip().startswith(('["', "[{", "[ ", "[]")):
        return [item.strip() for item in value.split(",") if item.strip()]
    return parse_json(value)


def _host(name: str) -> str:
    host = re.sub(r":\d+$", "", name.lower())
    if not _HOST.fullmatch(host):
        raise ValueError("must be a host name such as memory.example.org or *.example.org, with no scheme")
    return host


def _header_safe(key: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", key.get_secret_value()):
        raise ValueError("must be ASCII with no spaces, because it travels in an HTTP header")
    return key


def _http_url(url: str) -> str:
    with suppress(ValueError):
        parts = urlsplit(url)
        if re.fullmatch(r"https?://[^\s?#]+", url) and url.isprintable() and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    raise ValueError("must be an address such as http://127.0.0.1:8750")


Seconds = Annotated[float, Field(ge=0, le=10**9)]


class ProjectRoot(Request):
    """A folder that the server may write project files under, for one user or for all."""

    path: AbsolutePath
    user: Name | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=ENV_PREFIX,
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
    )

    enabled: bool = True
    state_dir: AbsolutePath = Field(default_factory=default_state_dir)
    database_url: SecretStr | None = None
    keep_files: bool | None = None

    read_timeout_seconds: Seconds = 30
    max_matches: int = Field(default=3, ge=1, le=MAX_MATCHES)
    redact_secrets: bool = False
    dedup_window_seconds: Seconds = 86_400

    retention_days: Days = 90
    stale_grace_days: Days = 7
    archive_days: Days | None = None
    lifetimes: Annotated[dict[Name, Lifetime], NoDecode, BeforeValidator(_mapping_from_text)] = {}
    compact_interval_seconds: Seconds = 3_600
    compact_threshold: int = Field(default=1_000, ge=0)

    capture: bool = True
    capture_except: Annotated[list[Name], NoDecode, BeforeValidator(_list_from_text)] = []

    api_key_file: AbsolutePath | None = None  # before api_key, whose validator reads it
    api_key: Annotated[SecretStr, AfterValidator(_header_safe)] | None = None
    requests_per_minute: int = Field(default=0, ge=0, le=10**9)
    log_requests: bool = False
    allowed_hosts: Annotated[
        list[Annotated[str, AfterValidator(_host)]], NoDecode, BeforeValidator(_list_from_text)
    ] = []
    project_roots: Annotated[list[ProjectRoot], NoDecode, BeforeValidator(_list_from_text)] = []
    default_project_root: AbsolutePath | None = None
    phases: Annotated[list[Name], Field(min_length=1), NoDecode, BeforeValidator(_list_from_text)] = [
        "discovery",
        "planning",
        "building",
        "validation",
    ]
    embedding_model: Label | None = None
    embedding_api_key: Annotated[SecretStr, AfterValidator(_header_safe)] | None = None
    embedding_min_similarity: float = Field(default=0.3, gt=0, le=1)
    embedding_wait_seconds: Annotated[Seconds, Field(gt=0)] = 1

    background_server: bool = True
    background_idle_seconds: Annotated[Seconds, Field(gt=0)] = 1_800

    url: Annotated[str, AfterValidator(_http_url)] | None = None
    user: Name | None = None
    project: Name | None = None

    @field_validator("api_key")
    @classmethod
    def _given_or_from_file(cls, key: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if (path := info.data.get("api_key_file")) is None:
            return key
        if key is not None:
            raise ValueError("is set together with api_key_file; keep one")
        return SecretStr(read_key(path))
