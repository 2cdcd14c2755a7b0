"""For gpu-check: times exner and PyTorch on a random BERT, on the same sentence lengths.

exner runs in every precision that the card has. PyTorch runs in the fastest, eager and compiled.
"""

import argparse
import random
import tempfile
from itertools import product
from pathlib import Path
from typing import Any

import torch
import torch_jobs
from peer import gpu_precisions, run_exner, seconds_of
from transformers import BertConfig, BertModel

BULK_BATCH = 512  # sentences: about as many tokens as exner puts in a batch


def random_sentences(count: int, vocabulary: int) -> torch_jobs.Sentences:
    """As long as search queries: 23 tokens on average, and up to 80."""
    rng = random.Random(1)
    lengths = [min(80, 3 + round(rng.gammavariate(7, 20 / 7))) for _ in range(count)]
    return [[rng.randrange(vocabulary) for _ in range(length)] for length in lengths]


def time_exner(exner: Path, config: Any, sentences: torch_jobs.Sentences, *flags: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        config.save_pretrained(folder)
        # With no vocabulary each word is one token, and [CLS] and [SEP] are two more.
        text = "".join("word " * (len(ids) - 2) + "\n" for ids in sentences)
        model = ["--model", folder, "--random-weights"]
        [record] = run_exner(exner, "bench", *model, "--input", "-", *flags, stdin=text)
    if record["tokens"] != sum(map(len, sentences)):
        raise SystemExit("gpu-check: exner and PyTorch count different tokens")
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exner", type=Path, required=True)
    parser.add_argument("--config", help="a config.json; by default BERT-base")
    parser.add_argument("--sentences", type=int, default=16384, help="training takes a quarter")
    parser.add_argument("--torch-device", default="cuda")
    args = parser.parse_args()

    config = BertConfig.from_json_file(args.config) if args.config else BertConfig()
    sentences = random_sentences(args.sentences, config.vocab_size)
    precisions = gpu_precisions(args.exner)
    device, fastest = args.torch_device, precisions[-1]
    model = BertModel(config, add_pooling_layer=False).to(device)
    peers = {"eager": model, "compiled": torch.compile(model, dynamic=True)}

    jobs = {"train": sentences[: len(sentences) // 4], "bulk": sentences}
    ours = {}

    print("Real tokens a second")
    for job, precision in product(jobs, precisions):
        flags = ["--job", job, "--device", "cuda", "--precision", precision]
        record = ours[job] = time_exner(args.exner, config, jobs[job], *flags)
        print(
            f"  {job}, exner {precision}: {record['tokens_per_second']:.0f}, "
            f"{record['gflops'] / record['peak_gflops']:.0%} of the "
            f"{record['peak_gflops'] / 1000:.0f} TFLOP/s that cuBLAS reaches on {record['device']}"
        )
    for name, job in product(peers, jobs):
        work = (
            torch_jobs.padded_training(peers[name], jobs[job], device, fastest)
            if job == "train"
            else torch_jobs.inference(peers[name], jobs[job], BULK_BATCH, device, fastest)
        )
        work()  # compiles and warms up
        rate = ours[job]["tokens"] / seconds_of(work)
        print(
            f"  {job}, PyTorch {torch.__version__} {name} {fastest}: {rate:.0f}; "
            f"exner is {ours[job]['tokens_per_second'] / rate:.2f}x"
        )


if __name__ == "__main__":
    main()
