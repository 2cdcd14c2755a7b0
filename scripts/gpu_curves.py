"""For gpu-check: trains the tiny test model with each objective on the CPU and on the GPU, with
dropout, and compares the losses step by step."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

from peer import gpu_precisions, run_exner

STEPS = 40
# Of the mean difference over the steps, as a share of the mean loss.
TOLERANCES = {"fp32": 1e-4, "bf16": 5e-3}


def losses(exner: Path, objective: str, *flags: str) -> list[float]:
    settings = (
        f"--steps {STEPS} --lr 3e-3 --attention-dropout 0.1 --ways 3 --supports 2 --queries 6"
        " --batch 6"
    )
    data = "--model tests/fixtures/tiny --train examples/news.txt"
    if objective == "gemnet":
        data += " --gold-names 0.5"
    with tempfile.TemporaryDirectory() as out:
        arguments = [*settings.split(), *data.split(), "--objective", objective, *flags]
        run_exner(exner, "train", "--out", out, *arguments)
        log = (Path(out) / "log.jsonl").read_text()
    return [json.loads(line)["loss"] for line in log.splitlines()]


def show(name: str, curve: list[float], verdict: str = "") -> None:
    means = [statistics.mean(curve[i : i + STEPS // 8]) for i in range(0, STEPS, STEPS // 8)]
    print(f"  {name:10}", *(f"{mean:8.4f}" for mean in means), verdict)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exner", type=Path, required=True)
    exner = parser.parse_args().exner
    precisions = [name for name in gpu_precisions(exner) if name in TOLERANCES]
    all_close = True
    for objective in ["fit", "span", "neighbor", "tagger", "gemnet"]:
        print(f"{objective}: the mean loss of each {STEPS // 8} steps")
        expected = losses(exner, objective, "--threads", "2")
        show("cpu", expected)
        for precision in precisions:
            curve = losses(exner, objective, "--device", "cuda", "--precision", precision)
            error = sum(abs(a - b) for a, b in zip(curve, expected, strict=True)) / sum(expected)
            close = error <= TOLERANCES[precision]
            show(f"cuda {precision}", curve, f" off by {error:.1e}{'' if close else ': TOO FAR'}")
            all_close &= close
    raise SystemExit(0 if all_close else 1)


if __name__ == "__main__":
    main()
