"""Print the requirements in pyproject.toml, with those of the extras named as `a,b` or `[a,b]`. For the Dockerfile."""

import re
import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
offered = project["optional-dependencies"]
extras = re.findall(r"[^\s,\[\]]+", sys.argv[1])
if unknown := [extra for extra in extras if extra not in offered]:
    sys.exit(f"EXTRAS: memoryd has no extra named {unknown[0]}. Choose from {', '.join(offered)}.")
print(*project["dependencies"], *(one for extra in extras for one in offered[extra]), sep="\n")
