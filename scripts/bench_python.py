"""The package's speed beside the command's, and its first answer beside that of transformers.

Run it with a Python that has the package. The other Python needs torch and transformers.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

BULK = """
import sys, exner
tagger = exner.Tagger(sys.argv[1])
with open(sys.argv[2], encoding="utf-8") as lines:
    print(sum(len(found) for found in tagger.{call}))
"""
FIRST = """
import sys, exner
print(exner.Tagger(sys.argv[1]).tag("Halo freezes on my Steam Deck"))
"""
# The least that transformers could do: no examples, and one pass of the same layers.
FIRST_OF_PEER = """
import torch
from transformers import AutoModel, AutoTokenizer
name = "intfloat/e5-small-v2"
model = AutoModel.from_pretrained(name, num_hidden_layers=6, local_files_only=True)
tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=True)
with torch.inference_mode():
    print(model(**tokenizer("Halo freezes on my Steam Deck", return_tensors="pt"))[0].sum())
"""


def compare(commands: dict[str, list[str]], rounds: int) -> None:
    """Whole processes, in turn. Each ratio is the median of its rounds, to the first command."""
    times: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(rounds):
        for name, command in commands.items():
            start = time.perf_counter()
            subprocess.run(command, capture_output=True, check=True)
            times[name].append(time.perf_counter() - start)
    base = next(iter(times.values()))
    for name, seconds in times.items():
        ratios = [own / other for own, other in zip(seconds, base, strict=True)]
        print(
            f"{name:28}{statistics.median(seconds):7.2f} s {statistics.median(ratios):7.3f}"
            f"  ({min(ratios):.3f} to {max(ratios):.3f})"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exner", default="build/exner")
    parser.add_argument("--examples", default="examples/support.txt")
    parser.add_argument("--input", required=True, help="a text on each line")
    parser.add_argument("--peer", required=True, help="the Python that has transformers")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()

    # A Python without its bytecode is several times slower to import, so each first writes that.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    first = {"transformers": [args.peer, "-c", FIRST_OF_PEER]}
    first["import exner to an answer"] = [sys.executable, "-c", FIRST, args.examples]
    for command in first.values():
        subprocess.run(command, capture_output=True, check=True)
    compare(first, args.rounds)
    bulk = {"exner tag": [args.exner, "tag", "--examples", args.examples, args.input]}
    for call in ("tag(list(lines))", "stream(lines)"):
        bulk[call] = [sys.executable, "-c", BULK.format(call=call), args.examples, args.input]
    compare(bulk, args.rounds)


if __name__ == "__main__":
    main()
