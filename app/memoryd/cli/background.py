"""`memoryd serve --background`, which hooks and `memoryd mcp` start. It is run without typer."""

import os
from pathlib import Path

from memoryd.config import background
from memoryd.config.places import CONFIG_VARIABLE, config_file
from memoryd.config.quick import quick_settings


def serve_in_background() -> None:
    if os.environ.get(CONFIG_VARIABLE) and (named := config_file()):
        os.environ[CONFIG_VARIABLE] = str(named.absolute())  # the working folder is about to change
    state_dir = quick_settings().state_dir
    if not state_dir.is_dir():
        return  # removed since the hook ran
    address = background.address_file(state_dir)
    with address.holding() as is_only_one:
        if not is_only_one:
            return
        from memoryd.api import background as server
        from memoryd.api.request_log import log_as_json
        from memoryd.config import load_settings

        stamp = background.stamp()
        settings = load_settings()
        os.chdir(Path(state_dir.anchor))  # or the project's folder could be neither deleted nor unmounted
        log_as_json()
        if address.lock_path.exists():  # the imports take a second or two, and the folder may have gone
            server.serve(settings, address, stamp)
