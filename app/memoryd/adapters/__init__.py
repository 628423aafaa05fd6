"""memoryd behind the storage interfaces of agent frameworks. Each module needs the extra of its name."""
