"""What the scripts that compare exner with its peers share."""

import gzip
import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def read_conll(path: Path) -> list[list[str]]:
    """The words of each sentence of a `word<TAB>tag` file."""
    raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    blocks = raw.decode().strip("\n").split("\n\n")
    return [[line.split("\t")[0] for line in block.split("\n")] for block in blocks]


def run_exner(program: Path, *arguments: object, stdin: str = "") -> list[Any]:
    """Runs a command, and returns its JSON records."""
    command = [str(program), *map(str, arguments), "--json", "--quiet"]
    done = subprocess.run(command, input=stdin.encode(), stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def gpu_precisions(program: Path) -> list[str]:
    """What the GPU can do, the fastest last."""
    [info] = run_exner(program, "info", "--device", "cuda")
    architecture = int(info["gpu"].split("(sm_")[1].split(",")[0])
    return ["fp32", "tf32", "bf16"] if architecture >= 80 else ["fp32"]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
