"""The MCP interface. Its transports import the SDK, which is slow to load, so import them only when needed."""
