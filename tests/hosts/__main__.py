"""Fetch the real agents from npm, and run the tests marked `hosts` where there is no network but loopback.

Linux only. The agents go to build/agents, or to the folder that AGENT_PROGRAMS names; delete it to get newer ones.
"""

import os
import subprocess
import sys
from pathlib import Path

from tests.hosts.agents import AGENTS, PROGRAMS_VARIABLE


def main():
    folder = Path(os.environ.setdefault(PROGRAMS_VARIABLE, str(Path("build/agents").absolute())))
    if missing := [agent.package for agent in AGENTS if not (folder / "node_modules" / agent.package).exists()]:
        subprocess.run(["npm", "install", "--ignore-scripts", "--prefix", folder, *missing], check=True)
    alone = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]
    tests = [sys.executable, "-m", "pytest", "-m", "hosts", "-o", "testpaths=tests/hosts", *sys.argv[1:]]
    return subprocess.run([*alone, "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *tests]).returncode


sys.exit(main())
