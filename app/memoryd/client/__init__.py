"""HTTP clients with the methods of `Memory`."""

from memoryd.client.clients import AsyncClient, Client

__all__ = ["AsyncClient", "Client"]
