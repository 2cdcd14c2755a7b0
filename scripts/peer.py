"""What the scripts that compare exner with its peers share."""

import gzip
import json
import os
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any


class Corpus:
    """A file of `word<TAB>tag` lines, or of sentences with `[words](type)` marks."""

    def __init__(self, path: Path) -> None:
        raw = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        text = raw.decode().replace("\r\n", "\n").strip("\n")
        if "\t" in text:
            self.blocks = [f"{block}\n\n" for block in re.split(r"\n\n+", text)]
            self.texts = [" ".join(re.findall(r"(?m)^[^\t\n]+", block)) for block in self.blocks]
        else:
            self.blocks = [f"{line}\n" for line in text.split("\n") if line]
            self.texts = [re.sub(r"\[(.*?)\]\(.*?\)", r"\1", line[:-1]) for line in self.blocks]

    def labelled(self, indices: Iterable[int]) -> str:
        """Some of the sentences, as the file has them."""
        return "".join(self.blocks[i] for i in indices)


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


def settle() -> None:
    """Waits until this process's threads have stopped spinning, as a peer's do after its work."""
    for _ in range(200):
        before = time.process_time()
        time.sleep(0.05)
        if time.process_time() - before < 0.002:
            return
    raise SystemExit("A peer's idle threads keep spinning. Is OMP_WAIT_POLICY set?")


def alternate(runners: list[Callable[[], float]], rounds: int) -> list[list[float]]:
    """The seconds that each runner returns in each round. Every other round goes backwards."""
    seconds: list[list[float]] = [[] for _ in runners]
    for number in range(rounds):
        for i in sorted(range(len(runners)), reverse=number % 2 == 1):
            settle()
            seconds[i].append(runners[i]())
    return seconds


def speedup(ours: list[float], theirs: list[float]) -> str:
    """From the seconds of each round: the median of the rounds' ratios, and their range."""
    ratios = [their / our for our, their in zip(ours, theirs, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def time_process(command: list[Any], stdin: str, **environment: str) -> tuple[float, float]:
    """Seconds and peak MiB. GNU time starts it, as a child of ours would inherit our own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        timed = ["time", "--format=%M", f"--output={report.name}", *map(str, command)]
        start = time.perf_counter()
        done = subprocess.run(
            timed, input=stdin.encode(), env=os.environ | environment, capture_output=True
        )
        seconds = time.perf_counter() - start
        if done.returncode != 0:
            raise SystemExit(done.stderr.decode())
        return seconds, int(report.read()) / 1024
