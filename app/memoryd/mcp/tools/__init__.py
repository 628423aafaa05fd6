"""The tools. They know nothing of the SDK or of a transport."""

from memoryd.mcp.tools import recall, records, sessions, tasks
from memoryd.mcp.tools.base import Tool

_ALL: tuple[type[Tool], ...] = (
    records.Upsert,
    recall.Lookup,
    recall.Context,
    records.Get,
    records.Forget,
    sessions.Prepare,
    sessions.Report,
    sessions.Finalize,
    tasks.Board,
    tasks.Update,
)
TOOLS = {tool.name: tool for tool in _ALL}
