"""Use an installed memoryd as a new user would: start the command, add a memory, find it, load the pages."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

import memoryd

WEB = Path(__file__).parents[1] / "app/memoryd/api/web"
TEXT = "The deploy needs a migration first."


def use(url: str) -> None:
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
        added = http.post("/v1/records", json={"content": TEXT}).raise_for_status().json()
        found = http.post("/v1/lookup", json={"query": "deploying"}).raise_for_status().json()
        assert [(one["id"], one["content"]) for one in found["results"]] == [(added["id"], TEXT)], found
        assert (WEB / "static").is_dir(), f"{WEB} is not the checkout's copy of the pages"
        for page in ("/", "/docs"):
            assert "<script" in http.get(page).raise_for_status().text, f"{page} names no script"
        for asset in WEB.glob("static/**/*.*"):
            assert http.get(asset.relative_to(WEB).as_posix()).content == asset.read_bytes(), asset


def main() -> None:
    assert Path(memoryd.__file__).is_relative_to(sys.prefix), f"{memoryd.__file__} is not the installed copy"
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "memory.yml")
        config.write_text("memory:\n  state_dir: state\n", encoding="utf-8")
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("MEMORY_")}
        command = [str(Path(sys.executable).with_name("memoryd")), "serve", "--port", "0"]
        with subprocess.Popen(
            command, env=environment | {"MEMORY_CONFIG": str(config)}, stderr=subprocess.PIPE, text=True
        ) as server:
            assert server.stderr is not None
            try:
                for line in server.stderr:
                    if announced := re.search(r"serving on (\S+)", line):
                        use(announced[1])
                        break
                    sys.stderr.write(line)
                else:
                    sys.exit("The server stopped before it was ready.")
            finally:
                server.terminate()
        assert TEXT in Path(folder, "state/files/default/global/memory.jsonl").read_text(encoding="utf-8")
    print(f"memoryd {memoryd.__version__}: added a memory and found it")


if __name__ == "__main__":
    main()
