"""The token estimate against real tokenizers: `python -m benchmarks.token_estimate FILE...`. Needs tiktoken."""

import argparse
from pathlib import Path
from statistics import median

import tiktoken

from memoryd.recall.context.token_count import estimate_tokens

ENCODINGS = ("o200k_base", "cl100k_base", "r50k_base")
BLOCK_TOKENS = 1_000


def blocks(text: str) -> list[str]:
    """Whole lines, in blocks about the size of a default context."""
    found, size = [""], 0
    for line in text.splitlines(keepends=True):
        if size >= BLOCK_TOKENS:
            found.append("")
            size = 0
        found[-1] += line
        size += estimate_tokens(line)
    return found[:-1] or found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+", help="UTF-8 text")
    print("Estimate divided by the real count; below 1 is an underestimate.")
    for path in parser.parse_args().files:
        texts = blocks(path.read_text(encoding="utf-8"))
        for encoding in map(tiktoken.get_encoding, ENCODINGS):
            ratios = [estimate_tokens(text) / len(encoding.encode_ordinary(text)) for text in texts]
            spread = f"median {median(ratios):.2f}  lowest {min(ratios):.2f}  highest {max(ratios):.2f}"
            print(f"{path.name:<16}{encoding.name:<13}{len(texts):>5} blocks  {spread}")


if __name__ == "__main__":
    main()
