"""A tagger's head and loss in PyTorch, a sentence at a time, as docs/gemnet.md states them."""

from typing import Any

import torch
from reference_losses import Episode, Sentence, bio_tags, encode
from torch.nn import functional

DENSE_SIZE = 6


def bio_columns(types: list[str]) -> list[str]:
    return ["O", *(f"{edge}-{name}" for name in types for edge in "BI")]


def match_bits(sentence: Sentence, gazetteer: list[list[str]], per_type: int) -> torch.Tensor:
    """`per_type` is 2 for BIO, and 8 for places."""
    types = sorted({kind for _, kind in gazetteer})
    words = [word.lower() for word in sentence.words]
    matches = [
        (range(first, end), types.index(kind))
        for name, kind in gazetteer
        for end in range(len(words) + 1)
        for first in range(end)
        if words[first:end] == name.lower().split()
    ]
    bits = torch.zeros(len(words), 1 + per_type * len(types), dtype=torch.float64)
    for span, kind in matches:
        nested = any(set(span) < set(other) for other, _ in matches)
        for word in span:
            place = (word != span[0]) + 2 * (word != span[-1]) + 4 * nested
            bits[word, 1 + per_type * kind + place % per_type] = 1
    bits[:, 0] = bits.sum(1) == 0
    return bits


class Head:
    """`fusion` is gate, concat (with BIO), or None for no gazetteer. Every tensor is random."""

    def __init__(self, dim: int, labels: list[str], n_types: int, fusion: str | None) -> None:
        self.labels, self.tags, self.fusion = labels, bio_columns(labels), fusion
        self.per_type = 2 if fusion == "concat" else 8
        self.dense = torch.nn.Linear(1 + self.per_type * n_types, DENSE_SIZE).double()
        self.lstm = torch.nn.LSTM(DENSE_SIZE, dim // 2, bidirectional=True).double()
        self.gate = torch.nn.Linear(2 * dim, dim).double()
        self.output = torch.nn.Linear(dim * (1 + (fusion == "concat")), len(self.tags)).double()
        self.moves = torch.zeros(len(self.tags) + 1, len(self.tags) + 1).double().requires_grad_()
        self.lstm.bias_hh_l0.data.zero_()  # exner has one bias
        self.lstm.bias_hh_l0_reverse.data.zero_()
        for tensor in self.tensors().values():
            tensor.data.copy_(0.5 * torch.randn(tensor.shape))

    def tensors(self) -> dict[str, Any]:
        """Under exner's names."""
        layers = {"output": self.output, "dense": self.dense, "gate": self.gate}
        used = list(layers)[: {None: 1, "concat": 2, "gate": 3}[self.fusion]]
        named = {f"{n}.{part}": w for n in used for part, w in layers[n].named_parameters()}
        parts = {"weight": "weight_ih_l0", "bias": "bias_ih_l0", "recurrent": "weight_hh_l0"}
        for way, suffix in [("forward", ""), ("backward", "_reverse")] if self.fusion else []:
            named |= {f"lstm.{way}.{k}": getattr(self.lstm, v + suffix) for k, v in parts.items()}
        return {f"head.{name}": w for name, w in (named | {"crf.moves": self.moves}).items()}

    def scores(self, words: torch.Tensor, bits: torch.Tensor) -> torch.Tensor:
        if not self.fusion:
            return self.output(words)
        listed = self.lstm(functional.gelu(self.dense(bits)))[0]
        both = torch.cat([words, listed], 1)
        if self.fusion == "concat":
            return self.output(both)
        weight = torch.sigmoid(self.gate(both))
        return self.output(weight * words + (1 - weight) * listed)

    def crf_loss(self, scores: torch.Tensor, path: list[int]) -> torch.Tensor:
        names = [*self.tags, "edge"]
        forbidden = [[to[0] == "I" and was[1:] != to[1:] for was in names] for to in names]
        moves = self.moves.masked_fill(torch.tensor(forbidden), -1e4)
        forward = moves[:-1, -1] + scores[0]
        for row in scores[1:]:
            forward = torch.logsumexp(forward + moves[:-1, :-1], 1) + row
        right = scores[range(len(path)), path].sum() + moves[[*path, -1], [-1, *path]].sum()
        return torch.logsumexp(forward + moves[-1, :-1], 0) - right


def tagger_loss(
    model: Any, head: Head, episode: Episode, gazetteer: list[list[str]]
) -> torch.Tensor:
    """Of all the episode's sentences, per word."""
    sentences = episode.queries + episode.all_supports()
    terms = []
    for one in sentences:
        states = encode(model, episode.ids(one))
        words = [states[one.token(i) : one.token(i + 1)].mean(0) for i in range(len(one.words))]
        scores = head.scores(torch.stack(words), match_bits(one, gazetteer, head.per_type))
        terms.append(
            head.crf_loss(scores, [head.tags.index(t) for t in bio_tags(one, head.labels)])
        )
    return torch.stack(terms).sum() / sum(len(one.words) for one in sentences)
