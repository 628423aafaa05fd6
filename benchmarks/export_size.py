"""The size of a TOON export against JSONL: `python -m benchmarks.export_size`. Needs the `semantic` extra.

Both are full exports of one project's generated records, with no metadata or history. Tokens are GPT-2's by default.
"""

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tokenizers import Tokenizer

from benchmarks.notes import notes
from memoryd import Memory

Sample = list[dict[str, object]]


def samples(count: int) -> Iterator[tuple[str, Sample]]:
    """TOON saves the names of fields, so the saving depends on how much else a record holds."""
    usual = list(notes(count, projects=1))
    yield "one-line facts", [{"kind": "fact", "content": str(one["content"]).partition(". ")[0]} for one in usual]
    yield "notes with tags and paths", usual
    longer = [str(one["content"]) for one in notes(count * 8, projects=1)]
    yield "documents", [{"kind": "document", "content": "\n".join(longer[at::count])} for at in range(count)]


def exports(sample: Sample) -> tuple[bytes, bytes]:
    """Added one by one, so that each has its own id and time as it would in use."""
    with tempfile.TemporaryDirectory() as folder, Memory(state_dir=Path(folder), background=False) as memory:
        for fields in sample:
            memory.add(dedup=False, **fields)  # type: ignore[arg-type]
        with memory.export() as jsonl, memory.export(format="toon") as toon:
            return jsonl.read(), toon.read()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=1_000)
    parser.add_argument("--tokenizer", default="openai-community/gpt2", help="a model's name on Hugging Face")
    options = parser.parse_args()
    tokenizer = Tokenizer.from_pretrained(options.tokenizer).compile()
    measures = {
        "bytes": len,
        "tokens": lambda data: len(tokenizer.encode(data.decode(), add_special_tokens=False).ids),
    }
    for name, sample in samples(options.records):
        pair = exports(sample)
        print(f"{name}, {sum(len(str(one['content'])) for one in sample) // len(sample)} characters each")
        for unit, measure in measures.items():
            jsonl, toon = map(measure, pair)
            print(f"  {unit:<8}JSONL {jsonl:>10,}  TOON {toon:>10,}  saving {1 - toon / jsonl:.0%}")


if __name__ == "__main__":
    main()
