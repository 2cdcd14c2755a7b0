#!/usr/bin/env python3
"""For `make bench`: times exner, ONNX Runtime and PyTorch in turns on the same sentences.

Every figure is a median over rounds, and a ratio is the median of each round's own.
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import onnx_jobs
import onnxruntime
import torch
import torch_jobs
from peer import Corpus, run_exner, seconds_of, time_process
from torch_jobs import Sentences, Work
from transformers import AutoModel, AutoTokenizer

MODELS = ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"]
DEFAULT_MODEL = "intfloat/e5-small-v2"
JOBS = ["bulk", "single", "bulk-int8", "single-int8", "train", "tag", "start", "stream"]
BATCH_SIZES = [4, 8, 16, 32]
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

    def race(
        self, job: str, tokens: int, ours: Callable[[], float], peers: dict[str, Work]
    ) -> None:
        """`ours` returns its own seconds."""
        runners: list[Callable[[], float]] = [
            ours,
            *(partial(seconds_of, work) for work in peers.values()),
        ]
        rounds = [[0.0] * len(runners) for _ in range(self.args.rounds)]
        for number, seconds in enumerate(rounds):
            for i in sorted(range(len(runners)), reverse=number % 2 == 1):
                time.sleep(0.2)  # until the last one's threads stop spinning
                seconds[i] = runners[i]()
        rates = [tokens / statistics.median(column) for column in zip(*rounds, strict=True)]
        print(f"  {job}, {tokens} tokens: exner {rates[0]:.0f} tokens/s")
        for i, name in enumerate(peers, 1):
            ratios = sorted(seconds[i] / seconds[0] for seconds in rounds)
            spread = f"{ratios[0]:.2f} to {ratios[-1]:.2f}"
            print(f"    {statistics.median(ratios):.2f}x ({spread}) {name}: {rates[i]:.0f}")


def best_batch(make: Callable[[Sentences, int], Work], sentences: Sentences) -> int:
    """Tries each size twice, which is also the warm-up."""
    works = {size: make(sentences, size) for size in BATCH_SIZES}
    return min((seconds_of(works[size]), size) for size in 2 * BATCH_SIZES)[1]


def choose(job: str, model: Any, sentences: Sentences, gflop: float) -> list[int]:
    """About that much work. For bulk it is runs from all along the sentences sorted by length, so
    that the peers pad no more than on the whole corpus. Otherwise it is the first sentences."""
    flops_per_token = 2 * sum(p.numel() for p in model.encoder.parameters())
    flops_per_run = RUN * statistics.mean(map(len, sentences)) * flops_per_token
    runs = max(3, round(gflop * 1e9 / flops_per_run / (3 if job == "train" else 1)))
    if runs * RUN >= len(sentences) or not job.startswith("bulk"):
        return list(range(len(sentences))[: runs * RUN])
    order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
    starts = [(len(order) * (2 * run + 1) // runs - RUN) // 2 for run in range(runs)]
    return sorted(i for start in starts for i in order[start : start + RUN])


def warmed(works: dict[str, Work]) -> dict[str, Work]:
    for work in works.values():
        work()
    return works


def check_peers(model: Any, sentences: Sentences) -> None:
    """The peers that are written here must compute what Hugging Face does."""
    [(ids, real)] = torch_jobs.padded_batches(sentences[:8], 8)
    session = onnx_jobs.open_session(model, 1, model.config.num_hidden_layers)
    from_onnx = torch.from_numpy(session.run(None, onnx_jobs.feeds(sentences[:8], 8)[0])[0])
    with torch.no_grad():
        expected = model.eval()(ids, attention_mask=real).last_hidden_state[real.bool()]
        for states in from_onnx[real.bool()], torch_jobs.packed_forward(model, ids, real):
            torch.testing.assert_close(states, expected, atol=1e-3, rtol=0)


def peers_for(job: str, model: Any, sentences: Sentences, threads: int) -> dict[str, Work]:
    if job == "train":
        return warmed(
            {
                "PyTorch, padded": torch_jobs.padded_training(model, sentences),
                "PyTorch, packed": torch_jobs.packed_training(model, sentences),
            }
        )
    int8 = job.endswith("int8")
    session = onnx_jobs.open_session(model, threads, model.config.num_hidden_layers, int8)
    makers: dict[str, Callable[[Sentences, int], Work]] = {
        "ONNX Runtime" + " int8" * int8: partial(onnx_jobs.inference, session)
    }
    if not int8:
        makers["PyTorch"] = partial(torch_jobs.inference, model)
    if job.startswith("single"):
        return warmed({name: make(sentences, 1) for name, make in makers.items()})
    peers: dict[str, Work] = {}
    for name, make in makers.items():
        size = best_batch(make, sentences)
        peers[f"{name}, batches of {size}"] = make(sentences, size)
    return peers


def race_encoder(bench: Bench, job: str, name: str, model: Any, sentences: Sentences) -> None:
    chosen = choose(job, model, sentences, bench.args.gflop)
    sentences = [sentences[i] for i in chosen]
    tokens, records = sum(map(len, sentences)), []
    kind, _, precision = job.partition("-")
    flags = ["--model", name, "--job", kind, "--precision", precision or "fp32"]
    flags += ["--input", str(bench.file("corpus", bench.corpus.labelled(chosen)))]

    def ours() -> float:
        [record] = run_exner(bench.args.exner, "bench", "--threads", bench.args.threads, *flags)
        if record["tokens"] != tokens:
            raise SystemExit(f"exner counted {record['tokens']} tokens, and its peers {tokens}")
        records.append(record)
        return float(record["seconds"])

    bench.race(job, tokens, ours, peers_for(job, model, sentences, bench.args.threads))
    gflops, peak = (
        statistics.median(r["gflops"] for r in records),
        max(r["peak_gflops"] for r in records),
    )
    print(f"    {gflops / peak:.0%} of the best fp32 FMA peak of the rounds, {peak:.0f} GFLOP/s")


def race_tag(bench: Bench, name: str, model: Any, sentences: Sentences) -> None:
    """The whole process, with five examples, against the bare encoder at the depth that it runs."""
    depth = (model.config.num_hidden_layers + 1) // 2
    session = onnx_jobs.open_session(model, bench.args.threads, depth)
    make = partial(onnx_jobs.inference, session)
    size = best_batch(
        make, [sentences[i] for i in choose("bulk", model, sentences, bench.args.gflop)]
    )
    peers = {f"ONNX Runtime's first {depth} layers, batches of {size}": make(sentences, size)}
    tokens = sum(map(len, sentences))
    bench.race("tag", tokens, lambda: bench.tag(5, bench.corpus.texts, "--model", name)[0], peers)


def race_start(bench: Bench) -> None:
    texts = bench.corpus.texts
    rounds: list[tuple[float, ...]] = []
    python = [sys.executable, "-c", PYTHON_START, DEFAULT_MODEL, bench.args.threads]
    for _ in range(1 + bench.args.rounds):  # the first fills the file cache
        theirs, _ = time_process(python, "\n".join(texts[:80]), HF_HUB_OFFLINE=str(len(rounds) > 0))
        seconds, mib = bench.tag(80, texts[-1:])
        rounds.append((seconds, mib, theirs, seconds / theirs))
    seconds, mib, theirs, share = map(statistics.median, zip(*rounds[1:], strict=True))
    print(f"The first answer from 80 examples, with {DEFAULT_MODEL}")
    print(
        f"  exner {seconds:.2f} s in {mib:.0f} MiB; Python {theirs:.2f} s; {share:.3f} of its time"
    )


def measure_stream(bench: Bench) -> None:
    print(f"Tagging more input, from five examples, with {DEFAULT_MODEL}")
    for times in [1, 10]:
        seconds, mib = bench.tag(5, bench.corpus.texts * times)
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

    torch.set_num_threads(args.threads)
    versions = f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}"
    print(f"{versions}, {args.threads} threads")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args, Corpus(args.input), Path(folder))
        model_jobs = [job for job in args.jobs if job not in ["start", "stream"]]
        for name in args.models if model_jobs else []:
            print(name)
            sentences = AutoTokenizer.from_pretrained(name)(bench.corpus.texts)["input_ids"]
            model = AutoModel.from_pretrained(name, add_pooling_layer=False)
            check_peers(model, sentences)
            for job in model_jobs:
                if job == "tag":
                    race_tag(bench, name, model, sentences)
                else:
                    race_encoder(bench, job, name, model, sentences)
        if "start" in args.jobs:
            race_start(bench)
        if "stream" in args.jobs:
            measure_stream(bench)


if __name__ == "__main__":
    main()
