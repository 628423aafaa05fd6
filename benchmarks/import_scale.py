"""The time and peak memory of `memoryd import` and `export` as a JSONL file grows. Linux and macOS."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.notes import notes


def measured(folder: Path, *arguments: str) -> tuple[float, float]:
    """Seconds, and peak resident megabytes."""
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("MEMORY_")}
    environment["MEMORY_CONFIG"] = str(folder / "memory.yml")
    started = time.perf_counter()
    with (folder / "output").open("wb") as output:
        process = subprocess.Popen([sys.executable, "-m", "memoryd", *arguments], env=environment, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"memoryd {arguments[0]} failed.")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def one_size(lines: int) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory(prefix="memoryd-bench-") as name:
        folder = Path(name)
        (folder / "memory.yml").write_text("memory: {state_dir: state}", encoding="utf-8")
        with (folder / "in.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(record) + "\n" for record in notes(lines, projects=10))
        figures = (*measured(folder, "import", str(folder / "in.jsonl")), *measured(folder, "export"))
        with (folder / "output").open("rb") as output:
            if (exported := sum(1 for _ in output)) != lines:
                sys.exit(f"{lines} lines went in, and {exported} came out.")
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000], help="lines in each file")
    print(f"{'lines':>10}{'import s':>12}{'import MB':>12}{'export s':>12}{'export MB':>12}")
    results = []
    for lines in parser.parse_args().sizes:
        results.append(one_size(lines))
        print(f"{lines:>10,}" + "".join(f"{figure:>12.1f}" for figure in results[-1]), flush=True)
    print(
        f"{'ratio':>10}"
        + "".join(f"{last / first:>12.2f}" for first, last in zip(results[0], results[-1], strict=True))
    )


if __name__ == "__main__":
    main()
