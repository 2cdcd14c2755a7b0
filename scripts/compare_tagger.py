#!/usr/bin/env python3
"""Compares a token classifier in exner and in transformers, on a file of word<TAB>tag lines.

With --checkpoint, the folder must be that tagger's export, and each word's scores are compared too.

Needs: pip install torch transformers seqeval h5py
Example: scripts/compare_tagger.py --model dslim/bert-base-NER conll2003/test.conll
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import h5py
import torch
from peer import Corpus, run_exner
from seqeval.metrics import f1_score
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

F1_TOLERANCE = 0.3
SCORE_TOLERANCE = 1e-4


def by_word(rows: torch.Tensor, owners: list[int | None], first_piece: bool) -> torch.Tensor:
    """From a row for each token, one for each word."""
    words = sorted({owner for owner in owners if owner is not None})
    pieces = [[i for i, owner in enumerate(owners) if owner == word] for word in words]
    return torch.stack([rows[own[:1] if first_piece else own].mean(0) for own in pieces])


def word_scores(model: Any, tokenizer: Any, words: list[str]) -> torch.Tensor:
    tokens = tokenizer(words, is_split_into_words=True, return_tensors="pt")
    first_piece = getattr(model.config, "exner_pooling", "first") == "first"
    return by_word(model(**tokens).logits[0], tokens.word_ids(), first_piece)


def score_error(args: argparse.Namespace, model: Any, tokenizer: Any, texts: list[str]) -> float:
    """Of transformers' scores, against the checkpoint's own layer over exner's hidden states."""
    with h5py.File(args.checkpoint) as file:
        weight, bias = (
            torch.tensor(file[f"weights/head.output.{part}"][:]) for part in ("weight", "bias")
        )
        first_piece = json.loads(file.attrs["head"]).get("first_piece", False)
    records = run_exner(args.exner, "encode", "--model", args.checkpoint, stdin="\n".join(texts))
    errors = []
    for text, record in zip(texts, records, strict=True):
        owners = tokenizer(text.split(), is_split_into_words=True).word_ids()
        ours = by_word(torch.tensor(record["vectors"]), owners, first_piece) @ weight.T + bias
        errors.append(
            (word_scores(model, tokenizer, text.split()) - ours).abs().max() / ours.abs().max()
        )
    return float(torch.stack(errors).max())


def pipeline_tags(tagger: Any, text: str) -> list[str]:
    """A word is in the entity that holds its first character."""
    entities, tags, start, before = tagger(text), [], 0, None
    for word in text.split():
        entity = next((e for e in entities if e["start"] <= start < e["end"]), None)
        prefix = "I" if entity is before else "B"
        tags.append(f"{prefix}-{entity['entity_group']}" if entity else "O")
        start, before = start + len(word) + 1, entity
    return tags


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--checkpoint", type=Path)
    parser.add_argument(
        "--pipeline", help="score the pipeline too, with these aggregation strategies"
    )
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    args = parser.parse_args()

    torch.set_grad_enabled(False)
    corpus = Corpus(args.test)
    gold = [[line.split("\t")[-1] for line in block.strip().split("\n")] for block in corpus.blocks]
    tokenizer = AutoTokenizer.from_pretrained(args.model)
    model = AutoModelForTokenClassification.from_pretrained(args.model).eval()
    best = [word_scores(model, tokenizer, text.split()).argmax(1) for text in corpus.texts]
    theirs = 100 * f1_score(gold, [[model.config.id2label[int(i)] for i in row] for row in best])
    [record] = run_exner(args.exner, "eval", "--model", args.model, "--test", args.test)
    print(f"{args.model}: F1 {record['f1']:.2f} in exner, and {theirs:.2f} in transformers")
    agree = abs(record["f1"] - theirs) <= F1_TOLERANCE

    if args.checkpoint:
        texts = corpus.texts[:300]
        error = score_error(args, model, tokenizer, texts)
        print(f"{args.model}: word scores differ by at most {error:.1e} on {len(texts)} sentences")
        agree &= error <= SCORE_TOLERANCE
    for strategy in args.pipeline.split(",") if args.pipeline else []:
        tagger = pipeline("token-classification", args.model, aggregation_strategy=strategy)
        f1 = 100 * f1_score(gold, [pipeline_tags(tagger, text) for text in corpus.texts])
        print(f"{args.model}: F1 {f1:.2f} in the pipeline, with aggregation_strategy={strategy}")
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
