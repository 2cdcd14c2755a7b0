"""What the scripts that compare exner with Hugging Face share."""

import gzip
import json
import subprocess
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
