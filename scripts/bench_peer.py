#!/usr/bin/env python3
"""Times `exner bench --job train` and padded Hugging Face PyTorch in turns, on the same batches.

Both take 32 sentences a step in file order, with dropout 0.1, a mean-square loss, clipping and
AdamW (PyTorch's fused one). Both count real tokens only, and warm up on one batch.

Needs: pip install torch transformers
Example: scripts/bench_peer.py --input mit-movie-trivia/test.conll --limit 640
"""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

import torch
from peer import read_conll, run_exner
from transformers import AutoModel, AutoTokenizer

STEP_SENTENCES = 32


def train_seconds(model: Any, optimizer: torch.optim.Optimizer, batches: list[Any]) -> float:
    start = time.perf_counter()
    for batch in batches:
        hidden = model(**batch).last_hidden_state
        hidden[batch["attention_mask"].bool()].square().mean().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, required=True, help="a word<TAB>tag file")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    parser.add_argument("--limit", type=int, default=640)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModel.from_pretrained(args.model, add_pooling_layer=False).train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5, fused=True)
    texts = [" ".join(words) for words in read_conll(args.input)[: args.limit]]
    batches = [
        tokenizer(texts[i : i + STEP_SENTENCES], padding=True, return_tensors="pt")
        for i in range(0, len(texts), STEP_SENTENCES)
    ]
    tokens = sum(int(batch["attention_mask"].sum()) for batch in batches)
    train_seconds(model, optimizer, batches[:1])

    flags = ["--model", args.model, "--input", args.input, "--limit", args.limit]
    ratios = []
    for _ in range(args.rounds):
        [ours] = run_exner(args.exner, "bench", "--job", "train", "--threads", args.threads, *flags)
        if ours["tokens"] != tokens:
            raise SystemExit(f"exner counted {ours['tokens']} tokens, and PyTorch {tokens}")
        theirs = tokens / train_seconds(model, optimizer, batches)
        ratios.append(ours["tokens_per_second"] / theirs)
        share = ours["gflops"] / ours["peak_gflops"]
        print(
            f"exner {ours['tokens_per_second']:.0f} tokens/s ({share:.0%} of peak), "
            f"PyTorch {theirs:.0f}: {ratios[-1]:.2f}x"
        )
    print(f"{args.model}, PyTorch {torch.__version__}: median {statistics.median(ratios):.2f}x")


if __name__ == "__main__":
    main()
