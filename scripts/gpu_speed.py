"""For gpu-check: times exner and PyTorch on a random BERT, on the same sentence lengths.

exner runs in every precision that the card has. PyTorch runs in the fastest, eager and compiled.
Before that, it times the whole of `exner tag` on the same model.
"""

import argparse
import random
import tempfile
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import torch
import torch_jobs
from peer import gpu_precisions, run_exner, seconds_of
from transformers import BertConfig, BertModel
from transformers.utils.logging import disable_progress_bar

# Sentences in a batch: about one episode, sixteen episodes, and a batch of exner's on a large card.
BATCHES = {"train": 32, "train-large": 512, "bulk": 1024}
SPECIAL_WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[", "]"]
TYPES, SHOTS = 8, 10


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


def time_tagging(exner: Path, model: Any, sentences: torch_jobs.Sentences, precision: str) -> None:
    """From starting the process to its last line: loading, the solve, and all the host's work."""
    words = [f"w{number}" for number in range(model.config.vocab_size - len(SPECIAL_WORDS))]
    texts = [[words[number % len(words)] for number in ids[2:]] for ids in sentences]
    examples = [
        f"[{text[0]}](type{number % TYPES}) {' '.join(text[1:])}\n"
        for number, text in enumerate(texts[: TYPES * SHOTS])
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model.save_pretrained(folder)
        (folder / "vocab.txt").write_text("".join(f"{word}\n" for word in SPECIAL_WORDS + words))
        (folder / "examples.txt").write_text("".join(examples))
        flags = ["--model", folder, "--examples", folder / "examples.txt", "--device", "cuda"]
        tag = partial(run_exner, exner, "tag", *flags, "--precision", precision)
        lines = [f"{' '.join(text)}\n" for text in texts]
        first = seconds_of(partial(tag, stdin=lines[0]))
        whole = seconds_of(partial(tag, stdin="".join(lines)))
    tokens = sum(map(len, sentences))
    print(
        f"  tag, exner {precision}, {TYPES} types: {tokens / whole:.0f} for the whole process; "
        f"{whole:.1f} s for {len(lines)} lines, and {first:.1f} s for one"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--exner", type=Path, required=True)
    parser.add_argument("--config", help="a config.json; by default BERT-base")
    parser.add_argument("--sentences", type=int, default=16384, help="small steps take a quarter")
    parser.add_argument("--torch-device", default="cuda")
    args = parser.parse_args()
    disable_progress_bar()

    config = BertConfig.from_json_file(args.config) if args.config else BertConfig()
    sentences = random_sentences(args.sentences, config.vocab_size)
    precisions = gpu_precisions(args.exner)
    device, fastest = args.torch_device, precisions[-1]
    model = BertModel(config, add_pooling_layer=False).to(device)
    peers = {"eager": model, "compiled": torch.compile(model, dynamic=True)}

    jobs = {"train": sentences[: len(sentences) // 4], "train-large": sentences, "bulk": sentences}
    ours = {}

    print("Real tokens a second")
    time_tagging(args.exner, model, sentences, fastest)
    for job, precision in product(jobs, precisions):
        flags = ["--job", job.removesuffix("-large"), "--batch", str(BATCHES[job])]
        flags += ["--device", "cuda", "--precision", precision]
        record = ours[job] = time_exner(args.exner, config, jobs[job], *flags)
        print(
            f"  {job}, exner {precision}: {record['tokens_per_second']:.0f}, "
            f"{record['gflops'] / record['peak_gflops']:.0%} of the "
            f"{record['peak_gflops'] / 1000:.0f} TFLOP/s that cuBLAS reaches on {record['device']}"
        )
    for name, job in product(peers, jobs):
        work = (
            torch_jobs.padded_training(peers[name], jobs[job], device, fastest, BATCHES[job])
            if job != "bulk"
            else torch_jobs.inference(peers[name], jobs[job], BATCHES[job], device, fastest)
        )
        work()  # compiles and warms up
        rate = ours[job]["tokens"] / seconds_of(work)
        print(
            f"  {job}, PyTorch {torch.__version__} {name} {fastest}: {rate:.0f}; "
            f"exner is {ours[job]['tokens_per_second'] / rate:.2f}x"
        )


if __name__ == "__main__":
    main()
