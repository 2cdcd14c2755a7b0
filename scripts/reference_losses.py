"""The training objectives in PyTorch, a sentence at a time, as docs/methods.md states them."""

import copy
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional


@dataclass
class Sentence:
    words: list[str]
    pieces: list[list[int]]  # of each word
    spans: list[tuple[int, int, str]]  # first word, end word, type

    def token(self, word: int) -> int:
        """Where a word starts, counting [CLS]."""
        return 1 + sum(len(pieces) for pieces in self.pieces[:word])


@dataclass
class Episode:
    queries: list[Sentence]
    supports: dict[str, list[Sentence]]  # by way; the first span of each is its mention
    cls: int
    sep: int
    open_marker: int
    close_marker: int

    def ids(self, sentence: Sentence) -> list[int]:
        return [self.cls, *(piece for word in sentence.pieces for piece in word), self.sep]

    def all_supports(self) -> list[Sentence]:
        return [sentence for way in self.supports.values() for sentence in way]


def encode(model: Any, ids: list[int]) -> torch.Tensor:
    return model(torch.tensor([ids])).last_hidden_state[0]


def encode_support(model: Any, episode: Episode, sentence: Sentence) -> torch.Tensor:
    """The states of <e> and </e>, and the sum of all states."""
    first, end = (sentence.token(word) for word in sentence.spans[0][:2])
    ids = episode.ids(sentence)
    ids[first:end] = [episode.open_marker, *ids[first:end], episode.close_marker]
    states = encode(model, ids)
    return torch.stack([states[first], states[end + 1], states.sum(0)])


def span_loss(model: Any, episode: Episode, binary: bool, temperature: float) -> torch.Tensor:
    """Eq. 7-14 of Ziyadi et al., as a mean over every pair of a query and a way."""
    terms = []
    for way, sentences in episode.supports.items():
        supports = torch.stack([encode_support(model, episode, one) for one in sentences])
        for query in episode.queries:
            states = encode(model, episode.ids(query))
            cosines = functional.cosine_similarity(states.sum(0, keepdim=True), supports[:, 2])
            attention = torch.softmax(temperature * cosines, 0)
            mentions = [span for span in query.spans if span[2] == way]
            edges = [(query.token(first), query.token(end) - 1) for first, end, _ in mentions]
            for side in (0, 1):
                logits = states @ supports[:, side].T @ attention
                targets = torch.zeros_like(logits)
                targets[[edge[side] for edge in edges] or [0]] = 1
                terms.append(
                    functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
                    if binary
                    else functional.cross_entropy(logits, targets / targets.sum())
                )
    return torch.stack(terms).mean()


def bio_tags(sentence: Sentence, types: Container[str]) -> list[str]:
    tags = ["O"] * len(sentence.words)
    for first, end, name in sentence.spans:
        if name in types:
            tags[first:end] = [f"B-{name}"] + [f"I-{name}"] * (end - first - 1)
    return tags


def neighbor_loss(model: Any, episode: Episode) -> torch.Tensor:
    def first_pieces(sentences: list[Sentence]) -> tuple[torch.Tensor, list[str]]:
        states = [
            encode(model, episode.ids(one))[[one.token(i) for i in range(len(one.words))]]
            for one in sentences
        ]
        return torch.cat(states), [
            tag for one in sentences for tag in bio_tags(one, episode.supports)
        ]

    queries, query_tags = first_pieces(episode.queries)
    supports, support_tags = first_pieces(episode.all_supports())
    right = torch.tensor([[tag == other for other in support_tags] for tag in query_tags])
    return -(torch.softmax(queries @ supports.T, 1) * right).sum(1).log().mean()


def word_vectors(model: Any, episode: Episode, sentences: list[Sentence]) -> torch.Tensor:
    means = []
    for one in sentences:
        states = encode(model, episode.ids(one))
        means += [states[one.token(i) : one.token(i + 1)].mean(0) for i in range(len(one.words))]
    words = torch.stack(means)
    return functional.normalize((words - words.mean(0)) / (words.var(0, False) + 1e-5).sqrt())


def with_context(vectors: torch.Tensor) -> torch.Tensor:
    """The features of one sentence's words."""
    places = torch.arange(len(vectors), dtype=vectors.dtype)
    left = (0.5 ** (places[:, None] - places - 1)).tril(-1)
    sides = [0.35**0.5 * functional.normalize(side @ vectors) for side in (left, left.T)]
    return torch.cat([vectors, *sides], 1) / 1.7**0.5


def shape(word: str) -> str:
    if any(letter.isdigit() for letter in word):
        return "digit"
    return "capital" if word[0].isupper() else "other" if word[0].isalpha() else "no letter"


def fit_loss(model: Any, episode: Episode) -> torch.Tensor:
    """Really leaves each sentence out, and solves again. The anchor lacks one matrix."""
    sentences = episode.queries + episode.all_supports()
    types = {span[2] for one in sentences for span in one.spans}
    columns = ["O", *(f"{edge}-{name}" for name in sorted(types) for edge in "BI")]
    tags = [columns.index(tag) for one in sentences for tag in bio_tags(one, types)]
    targets = torch.eye(len(columns), dtype=torch.float64)[tags]

    vectors = word_vectors(model, episode, sentences)
    lengths = [len(one.words) for one in sentences]
    features = torch.cat([with_context(part) for part in vectors.split(lengths)])
    shapes = [shape(word) for one in sentences for word in one.words]
    alike = torch.tensor([[1.0 if a == b else 0.75 for a in shapes] for b in shapes])
    kernel = torch.exp(1.5 * (features @ features.T - 1)) * alike

    owners = torch.arange(len(sentences)).repeat_interleave(torch.tensor(lengths))
    scores = []
    for rest in (owners != number for number in range(len(sentences))):
        ridge = 0.1 * torch.eye(int(rest.sum()))
        alpha = torch.linalg.solve(kernel[rest][:, rest] + ridge, targets[rest])
        scores.append(kernel[~rest][:, rest] @ alpha)

    anchor = copy.deepcopy(model).requires_grad_(False)
    anchor.encoder.layer[1].output.dense.weight.zero_()
    drift = 1 - (vectors * word_vectors(anchor, episode, sentences)).sum(1)
    return functional.cross_entropy(8 * torch.cat(scores), targets) + 1.5 * drift.mean()
