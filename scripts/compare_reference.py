#!/usr/bin/env python3
"""Compares `exner encode` with Hugging Face on real models: ids, offsets and hidden states.

Needs: pip install torch transformers
Example: scripts/compare_reference.py --model bert-base-uncased conll2003/*.conll
"""

import argparse
import gzip
import json
import re
import sys
from pathlib import Path
from typing import Any

import torch
from peer import Corpus, run_exner
from transformers import AutoModel, AutoTokenizer

SAMPLES = Path(__file__).parent.parent / "tests/fixtures/scripts.txt"
TOLERANCE = 1e-4
LONG = 300  # tokens


def texts_of(path: Path) -> list[str]:
    """Of a JSON list, of a file with `# text =` comments, or of `word<TAB>tag` lines."""
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if ".json" in path.suffixes:
        return [record["text"] for record in json.loads(raw)]
    comments = re.findall(r"(?m)^# text = ([^\r\n]+)", raw.decode())
    return comments or Corpus(path).texts


def long_line(tokenizer: Any, lines: list[str]) -> str:
    """The first words of the lines that make LONG tokens or just more."""
    line = ""
    for word in " ".join(lines).split():
        if len(tokenizer(line)["input_ids"]) >= LONG:
            break
        line = f"{line} {word}".strip()
    return line


def tokens_match(tokenizer: Any, line: str, record: Any) -> bool:
    theirs = tokenizer(line, return_offsets_mapping=True, split_special_tokens=True, verbose=False)
    offsets = [list(pair) for pair in theirs["offset_mapping"]]
    return bool(record["ids"] == theirs["input_ids"] and record["offsets"] == offsets)


def relative_error(model: Any, record: Any) -> torch.Tensor:
    """The largest difference, over the largest hidden value."""
    with torch.no_grad():
        theirs: torch.Tensor = model(torch.tensor([record["ids"]])).last_hidden_state[0]
    return (torch.tensor(record["vectors"]) - theirs).abs().max() / theirs.abs().max()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", type=Path, help="column files or JSON lists")
    parser.add_argument("--model", required=True)
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    parser.add_argument("--states", type=int, default=100, help="lines whose states are compared")
    args = parser.parse_args()

    lines = SAMPLES.read_text(encoding="utf-8").strip("\n").split("\n")
    lines += [text for path in args.corpora for text in texts_of(path)]
    encode = (args.exner, "encode", "--model", args.model)

    tokenizer = AutoTokenizer.from_pretrained(args.model)
    records = run_exner(*encode, "--ids-only", stdin="\n".join(lines))
    pairs = zip(lines, records, strict=True)
    wrong = [line for line, record in pairs if not tokens_match(tokenizer, line, record)]
    print(f"{args.model}: ids or offsets differ on {len(wrong)} of {len(lines)} lines")
    for line in wrong[:10]:
        print(f"  {line!r}")

    model = AutoModel.from_pretrained(args.model).eval()
    chosen = [*lines[:: max(1, len(lines) // args.states)], long_line(tokenizer, lines[::-1])]
    records = run_exner(*encode, stdin="\n".join(chosen))
    worst = float(torch.stack([relative_error(model, record) for record in records]).max())
    print(
        f"{args.model}: hidden states differ by at most {worst:.1e} on {len(records)} lines, "
        f"the longest of {max(len(record['ids']) for record in records)} tokens"
    )
    return 0 if not wrong and worst <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
