#!/usr/bin/env python3
"""For `make bench`: times exner, ONNX Runtime, OpenVINO and PyTorch in turns on the same text.

Every figure is a median over rounds, and a ratio is the median of each round's own.
"""

import argparse
import signal
import statistics
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import busy_job
import onnx_jobs
import openvino_jobs
import torch
from contenders import Peers, best_batch, check_peers
from peer import Corpus, alternate, run_exner, seconds_of, speedup, time_process
from torch_jobs import Sentences, Work
from transformers import AutoModel, AutoTokenizer

MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"]
STOCK_MODEL = "intfloat/e5-small-v2"
JOBS = [
    *["bulk", "single", "train"],
    *["bulk-bf16", "single-bf16", "train-bf16"],
    *["bulk-int8", "single-int8"],
    *["busy", "tag", "start", "stream"],
]
# Training does three times the work for a token, and single sentences run at half the speed.
COSTS = {"bulk": 1, "single": 2, "train": 3}
RUN = 32  # sentences

PYTHON_START = """
import sys, torch
from transformers import AutoModel, AutoTokenizer
name, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
batch = AutoTokenizer.from_pretrained(name)(list(sys.stdin), padding=True, return_tensors="pt")
with torch.no_grad():
    AutoModel.from_pretrained(name)(**batch)
"""


@dataclass
class Bench:
    args: Any
    corpus: Corpus
    folder: Path

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def tag(self, n_examples: int, lines: list[str], *flags: str) -> tuple[float, float]:
        """The seconds and the peak MiB of a whole process."""
        examples = self.file(
            "examples", self.corpus.labelled(range(len(self.corpus.texts))[:n_examples])
        )
        command = [self.args.exner, "tag", "--examples", examples, "--threads", self.args.threads]
        return time_process([*command, "--quiet", *flags], "".join(f"{line}\n" for line in lines))

    def encoder(
        self, name: str, kind: str, precision: str, chosen: list[int], tokens: int, threads: int
    ) -> Any:
        """The record of `exner bench` on the chosen sentences."""
        flags = ["--model", name, "--job", kind, "--precision", precision, "--threads", threads]
        corpus = self.file("corpus", self.corpus.labelled(chosen))
        [record] = run_exner(self.args.exner, "bench", "--input", corpus, *flags)
        if record["tokens"] != tokens:
            raise SystemExit(f"exner counted {record['tokens']} tokens, and its peers {tokens}")
        return record

    def race(
        self, job: str, tokens: int, ours: Callable[[], float], peers: dict[str, Work]
    ) -> None:
        """`ours` returns its own seconds. The headline is against the peer with the best median."""
        runners = [partial(seconds_of, work) for work in peers.values()]
        exner, *others = alternate([ours, *runners], self.args.rounds)
        ranked = sorted(zip(map(statistics.median, others), peers, others, strict=True))
        rate, headline = tokens / statistics.median(exner), speedup(exner, ranked[0][2])
        print(f"  {job}, {tokens} tokens: exner {rate:.0f} tokens/s, {headline} the fastest peer")
        for median, name, seconds in ranked:
            print(f"    {speedup(exner, seconds)} {name}: {tokens / median:.0f}")


def has_bf16() -> bool:
    return "avx512_bf16" in Path("/proc/cpuinfo").read_text().split()


def choose(kind: str, model: Any, sentences: Sentences, gflop: float) -> list[int]:
    """About that much work. For bulk it is runs from all along the sentences sorted by length, so
    that the peers pad no more than on the whole corpus. Otherwise it is the first sentences."""
    flops_per_token = 2 * sum(p.numel() for p in model.encoder.parameters())
    flops_per_run = RUN * statistics.mean(map(len, sentences)) * flops_per_token
    runs = max(3 if kind == "bulk" else 1, round(gflop * 1e9 / flops_per_run / COSTS[kind]))
    if runs * RUN >= len(sentences) or kind != "bulk":
        return list(range(len(sentences))[: runs * RUN])
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    starts = [(len(order) * (2 * run + 1) // runs - RUN) // 2 for run in range(runs)]
    return sorted(i for start in starts for i in order[start : start + RUN])


def race_encoder(bench: Bench, job: str, name: str, peers: Peers, sentences: Sentences) -> None:
    kind, precision = job.split("-") if "-" in job else (job, "fp32")
    if precision == "bf16" and not has_bf16():
        print(f"  {job}: skipped, as this processor has no AVX-512 bf16 instructions")
        return
    check_peers(peers, kind, precision, sentences)
    chosen = choose(kind, peers.model, sentences, bench.args.gflop)
    sentences = [sentences[i] for i in chosen]
    tokens, records = sum(map(len, sentences)), []

    def ours() -> float:
        records.append(bench.encoder(name, kind, precision, chosen, tokens, bench.args.threads))
        return float(records[-1]["seconds"])

    bench.race(job, tokens, ours, peers.works(kind, precision, sentences))
    peak = max(record["peak_gflops"] for record in records)
    share = statistics.median(record["gflops"] for record in records) / peak
    print(
        f"    {share:.0%} of the rounds' best peak of {precision} instructions, {peak:.0f} GFLOP/s"
    )


def race_busy(bench: Bench, kind: str, name: str, model: Any, sentences: Sentences) -> None:
    chosen = choose(kind, model, sentences, bench.args.gflop)
    tokens = sum(len(sentences[i]) for i in chosen)

    def seconds_with(threads: int) -> float:
        return float(bench.encoder(name, kind, "fp32", chosen, tokens, threads)["seconds"])

    busy_job.race(kind, tokens, seconds_with, bench.args.rounds)


def race_tag(bench: Bench, name: str, model: Any, sentences: Sentences) -> None:
    """The whole process, with five examples, against the bare encoder at the depth that it runs."""
    depth = (model.config.num_hidden_layers + 1) // 2
    session = onnx_jobs.open_session(model, bench.args.threads, depth)
    make = partial(onnx_jobs.inference, session)
    size, _ = best_batch(
        make, [sentences[i] for i in choose("bulk", model, sentences, bench.args.gflop)]
    )
    peers = {f"ONNX Runtime's first {depth} layers, batches of {size}": make(sentences, size)}
    tokens = sum(map(len, sentences))
    bench.race("tag", tokens, lambda: bench.tag(5, bench.corpus.texts, "--model", name)[0], peers)


def race_start(bench: Bench) -> None:
    texts = bench.corpus.texts
    rounds: list[tuple[float, ...]] = []
    python = [sys.executable, "-c", PYTHON_START, STOCK_MODEL, bench.args.threads]
    for _ in range(1 + bench.args.rounds):  # the first fills the file cache
        theirs, _ = time_process(python, "\n".join(texts[:80]), HF_HUB_OFFLINE=str(len(rounds) > 0))
        seconds, mib = bench.tag(80, texts[-1:], "--model", STOCK_MODEL)
        rounds.append((seconds, mib, theirs, seconds / theirs))
    seconds, mib, theirs, share = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"The first answer from 80 examples, with {STOCK_MODEL}")
    print(
        f"  exner {seconds:.2f} s in {mib:.0f} MiB; Python {theirs:.2f} s; {share:.3f} of its time"
    )


def measure_stream(bench: Bench) -> None:
    print(f"Tagging more input, from five examples, with {STOCK_MODEL}")
    for times in [1, 10]:
        seconds, mib = bench.tag(5, bench.corpus.texts * times, "--model", STOCK_MODEL)
        print(f"  {len(bench.corpus.texts) * times} lines: {seconds:.1f} s in {mib:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, required=True, help="word<TAB>tag, or marked lines")
    parser.add_argument("--models", nargs="+", default=MODELS)
    parser.add_argument("--jobs", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    parser.add_argument("--gflop", type=float, default=250, help="of work in one timing")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the spinner is stopped
    torch.set_num_threads(args.threads)
    print(
        f"PyTorch {torch.__version__}, ONNX Runtime {onnx_jobs.VERSION}, "
        f"OpenVINO {openvino_jobs.VERSION}, {args.threads} threads"
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args, Corpus(args.input), Path(folder))
        model_jobs = [job for job in args.jobs if job not in ["start", "stream"]]
        for name in args.models if model_jobs else []:
            print(name)
            sentences = AutoTokenizer.from_pretrained(name)(bench.corpus.texts)["input_ids"]
            model = AutoModel.from_pretrained(name, add_pooling_layer=False)
            peers = Peers(model, args.threads)
            for job in model_jobs:
                if job == "tag":
                    race_tag(bench, name, model, sentences)
                elif job == "busy":
                    for kind in ["single", "train"]:
                        race_busy(bench, kind, name, model, sentences)
                else:
                    race_encoder(bench, job, name, peers, sentences)
        if "start" in args.jobs:
            race_start(bench)
        if "stream" in args.jobs:
            measure_stream(bench)


if __name__ == "__main__":
    main()
