"""Memory for AI agents. The names in `__all__` are the public Python interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from memoryd.errors import (
    ConfigError,
    ConflictError,
    InvalidInputError,
    MemorydError,
    NotFoundError,
    StorageError,
    UnavailableError,
)
from memoryd.system.version import VERSION

if TYPE_CHECKING:
    from memoryd.client import AsyncClient, Client
    from memoryd.memory import Memory
    from memoryd.schemas.records import Record

__version__ = VERSION
__all__ = [
    "AsyncClient",
    "Client",
    "ConfigError",
    "ConflictError",
    "InvalidInputError",
    "Memory",
    "MemorydError",
    "NotFoundError",
    "Record",
    "StorageError",
    "UnavailableError",
]

# The database stack takes about a second to import, which `memoryd --help` should not pay.
_IMPORTED_ON_USE = {
    "AsyncClient": "memoryd.client",
    "Client": "memoryd.client",
    "Memory": "memoryd.memory",
    "Record": "memoryd.schemas.records",
}


def __getattr__(name: str) -> Any:
    if name not in _IMPORTED_ON_USE:
        raise AttributeError(f"module 'memoryd' has no attribute {name!r}")
    return getattr(import_module(_IMPORTED_ON_USE[name]), name)
