#!/usr/bin/env python3
"""Writes tests/fixtures: a tiny random BERT, and what Hugging Face and PyTorch compute with it.

Needs: pip install torch transformers
"""

import json
import string
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from reference_losses import Episode, Sentence, fit_loss, neighbor_loss, span_loss
from reference_tagger import Head, tagger_loss
from safetensors.torch import save_file
from transformers import BertConfig, BertModel, BertTokenizerFast

FIXTURES = Path(__file__).parent.parent / "tests/fixtures"
WORDS = """ana bo met in oslo rome flew to we last june hi it rained visited fly quill ##feather
arrived zoe Zoë malmo Malmö mal ##mo Oslo wins at the on my and “ ” — … 🍕 東 京 北 は ##は か ##か
ο οδυσσευσ οδυσσευς москва Москва и istanbul İ ı ##ı ß ##ß ᄉ ##ᅥ ##ᄋ ##ᅮ ##ᆯ ##ᄉ ##ᅦ ᄆ न ##ई द ##ि
##ल ##ी القاهرة viet Việt € ##€ i̇"""

# Three queries, then two supports for each of two ways. `when` is no way, so it counts as O.
EPISODE = [
    (
        "Ana met Bo in Oslo last June",
        [(0, 1, "who"), (2, 3, "who"), (4, 5, "where"), (6, 7, "when")],
    ),
    ("it rained .", []),
    ("we flew to New Rome", [(3, 5, "where")]),
    ("Ana Quillfeather arrived in Rome", [(0, 2, "who"), (4, 5, "where")]),
    ("hi Zoe", [(1, 2, "who")]),
    ("fly to Malmo on 7 June", [(2, 3, "where"), (4, 6, "when")]),
    ("the Old Oslo Fort wins", [(1, 4, "where")]),
]
LOSSES: dict[str, Callable[[Any, Episode], torch.Tensor]] = {
    "ce": lambda model, episode: span_loss(model, episode, binary=False, temperature=3.0),
    "bce": lambda model, episode: span_loss(model, episode, binary=True, temperature=3.0),
    "neighbor": neighbor_loss,
    "fit": fit_loss,
}


def write_vocabulary() -> dict[str, int]:
    plain = string.ascii_letters + string.digits
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *plain]
    tokens = list(dict.fromkeys(tokens + ["##" + letter for letter in plain] + WORDS.split()))
    (FIXTURES / "tiny/vocab.txt").write_text("\n".join(tokens) + "\n", encoding="utf-8")
    return {token: number for number, token in enumerate(tokens)}


def write_token_cases(vocabulary: dict[str, int]) -> None:
    lines = (FIXTURES / "scripts.txt").read_text(encoding="utf-8").strip("\n").split("\n")
    with (FIXTURES / "tokens.jsonl").open("w") as out:
        for lower, strip in [(True, True), (False, False), (True, False)]:
            tokenizer = BertTokenizerFast(vocabulary, do_lower_case=lower, strip_accents=strip)
            for number, line in enumerate(lines, 1):
                got = tokenizer(line, return_offsets_mapping=True, split_special_tokens=True)
                pairs = zip(got["input_ids"], got["offset_mapping"], strict=True)
                pieces = [[token, *offsets] for token, offsets in pairs][1:-1]
                case = {"line": number, "lower": lower, "strip": strip, "pieces": pieces}
                print(json.dumps(case, separators=(",", ":")), file=out)


def make_model(vocabulary: dict[str, int]) -> Any:
    """Every tensor is random, biases and norms too, so that no mix-up can hide."""
    torch.manual_seed(0)
    config = BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=20,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=28,
        max_position_embeddings=32,
    )
    model = BertModel(config, add_pooling_layer=False).eval()
    for name, weight in model.named_parameters():
        weight.data.normal_(0.7 if name.endswith("LayerNorm.weight") else 0.0, 0.2)
    return model


def with_markers(vocabulary: dict[str, int]) -> Any:
    model = make_model(vocabulary).double()
    words = model.embeddings.word_embeddings
    markers = words.weight.data[[vocabulary["["], vocabulary["]"]]]
    words.weight = torch.nn.Parameter(torch.cat([words.weight.data, markers]))
    return model


def make_episode(vocabulary: dict[str, int]) -> Episode:
    tokenizer = BertTokenizerFast(vocabulary)
    sentences, lines = [], []
    for text, spans in EPISODE:
        words = text.split()
        pieces = [tokenizer(word, add_special_tokens=False)["input_ids"] for word in words]
        sentences.append(Sentence(words, pieces, spans))
        typed = list(words)
        for first, end, name in spans:
            typed[first] = "[" + typed[first]
            typed[end - 1] += f"]({name})"
        lines.append(" ".join(typed))
    (FIXTURES / "episode.txt").write_text("\n".join(lines) + "\n")
    special = (vocabulary["[CLS]"], vocabulary["[SEP]"], len(vocabulary), len(vocabulary) + 1)
    return Episode(sentences[:3], {"who": sentences[3:5], "where": sentences[5:]}, *special)


def train_ten_steps(model: Any, episode: Episode) -> dict[str, torch.Tensor]:
    """A key's bias has no gradient but rounding, which a small epsilon would blow up into steps."""
    groups = [
        {"params": [w for w in model.parameters() if w.dim() == 2], "weight_decay": 0.1},
        {"params": [w for w in model.parameters() if w.dim() == 1], "weight_decay": 0.0},
    ]
    optimizer = torch.optim.AdamW(groups, lr=0.01, eps=1e-4)
    losses = []
    for _ in range(10):
        loss = LOSSES["ce"](model, episode)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
    weights = {f"adamw/{name}": weight.data for name, weight in model.named_parameters()}
    return {"adamw/losses": torch.stack(losses), **weights}


def tagger_step(
    case: str, fusion: str | None, model: Any, episode: Episode
) -> dict[str, torch.Tensor]:
    gazetteer = [line.split("\t") for line in (FIXTURES / "gazetteer.tsv").read_text().splitlines()]
    n_types = len({kind for _, kind in gazetteer})
    head = Head(model.config.hidden_size, ["who", "where", "when"], n_types, fusion)
    loss = tagger_loss(model, head, episode, gazetteer)
    loss.backward()
    tensors = dict(model.named_parameters()) | head.tensors()
    return (
        {f"{case}/loss": loss.detach().reshape(1)}
        | {f"{case}/{name}": weight.grad for name, weight in tensors.items()}
        | {f"{case}/start/{name}": weight.data for name, weight in head.tensors().items()}
    )


def main() -> None:
    (FIXTURES / "tiny").mkdir(exist_ok=True)
    vocabulary = write_vocabulary()
    write_token_cases(vocabulary)
    make_model(vocabulary).save_pretrained(FIXTURES / "tiny")

    episode = make_episode(vocabulary)
    ids = torch.tensor([episode.ids(episode.queries[0])])
    layers = with_markers(vocabulary)(ids, output_hidden_states=True).hidden_states
    expected = {f"hidden/{number}": layers[number][0].detach() for number in (1, 2)}
    for case, compute in LOSSES.items():
        model = with_markers(vocabulary)
        loss = compute(model, episode)
        loss.backward()
        expected[f"{case}/loss"] = loss.detach().reshape(1)
        expected |= {f"{case}/{name}": weight.grad for name, weight in model.named_parameters()}
    expected |= train_ten_steps(with_markers(vocabulary), episode)
    for case, fusion in [("tagger", None), ("gemnet", "gate"), ("concat", "concat")]:
        expected |= tagger_step(case, fusion, with_markers(vocabulary), episode)
    singles = {name: tensor.float().contiguous() for name, tensor in expected.items()}
    save_file(singles, FIXTURES / "expected.safetensors")


if __name__ == "__main__":
    main()
