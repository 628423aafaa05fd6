"""Write openapi.json from the application. Run by `make openapi`."""

import json
import tempfile
from pathlib import Path

from memoryd import Memory
from memoryd.api.app import create_app

with tempfile.TemporaryDirectory() as folder, Memory(state_dir=folder, database_url=None) as memory:
    text = json.dumps(create_app(memory).openapi(), indent=2) + "\n"
Path(__file__).with_name("openapi.json").write_text(text, encoding="utf-8", newline="\n")
