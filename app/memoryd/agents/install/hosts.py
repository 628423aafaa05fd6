"""Which files each agent reads for a user's settings in all projects, and what goes into them."""

import os
from functools import partial
from pathlib import Path

from memoryd.agents.install import entries
from memoryd.agents.install.config_files import Change, Edit, plan
from memoryd.project.detection import WORKSPACE_VARIABLE


def changes_for(agent: str, *, remove: bool, capture: bool = True) -> list[Change]:
    """Every file is read before any is written, so one that cannot be understood leaves all as they were."""
    planned = (plan(path, undo if remove else do) for path, (do, undo) in _AGENTS[agent](capture).items())
    return [change for change in planned if change]


def _claude_code(capture: bool) -> dict[Path, tuple[Edit, Edit]]:
    moved = _folder_in("CLAUDE_CONFIG_DIR")
    add_hooks = partial(entries.add_hooks, capture=capture)
    return {
        (moved or Path.home() / ".claude") / "settings.json": (add_hooks, entries.remove_hooks),
        (moved or Path.home()) / ".claude.json": _server("mcpServers", fields={"type": "stdio"}, env={}),
    }


def _cursor(_capture: bool) -> dict[Path, tuple[Edit, Edit]]:
    # Cursor starts a user's servers in the home folder, where every workspace would be one project.
    env = {WORKSPACE_VARIABLE: "${workspaceFolder}"}
    return {Path.home() / ".cursor" / "mcp.json": _server("mcpServers", fields={"type": "stdio"}, env=env)}


def _codex(_capture: bool) -> dict[Path, tuple[Edit, Edit]]:
    folder = _folder_in("CODEX_HOME") or Path.home() / ".codex"
    return {folder / "config.toml": _server("mcp_servers", fields={}, env={})}


_AGENTS = {"claude-code": _claude_code, "cursor": _cursor, "codex": _codex}


def _server(under: str, *, fields: dict[str, str], env: dict[str, str]) -> tuple[Edit, Edit]:
    return partial(entries.add_server, under=under, fields=fields, env=env), partial(entries.remove_server, under=under)


def _folder_in(variable: str) -> Path | None:
    return Path(named).expanduser() if (named := os.environ.get(variable)) else None
