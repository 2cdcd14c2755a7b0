"""Entities and examples. All offsets index Python strings: text[e.start:e.end] == e.text."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, SupportsIndex, overload

from . import _html


@dataclass(frozen=True)
class Mark:
    """Part of a text, and its type."""

    start: int
    end: int
    text: str
    label: str


@dataclass(frozen=True)
class Example:
    """A tagger's example. `file` is "corpus" for one of a list, and None if it came alone."""

    id: int
    text: str
    entities: tuple[Mark, ...]
    file: str | None
    line: int

    def _repr_html_(self) -> str:
        return _html.text(self.text, self.entities)


@dataclass(frozen=True)
class Contribution:
    """A mark that speaks for an entity. `text` is its example's, and `weight` is from 0 to 1."""

    id: int
    file: str | None
    line: int
    text: str
    start: int
    end: int
    weight: float


@dataclass(frozen=True)
class Rule:
    """A rule and its place. `file` is "rules" for one of a list."""

    file: str
    line: int
    pattern: str


@dataclass(frozen=True)
class Entity(Mark):
    """What a tagger found, with a score from 0 to 1."""

    score: float
    rule: Rule | None = field(default=None, repr=False)  # that gave it, or dropped it
    gate: float | None = field(default=None, repr=False)  # GEMNET's weight on the encoder
    # With explain=True: up to three marks, the largest first, and the share of the type's name.
    examples: tuple[Contribution, ...] = field(default=(), repr=False)
    name_share: float = field(default=0.0, repr=False)


class Entities(list[Entity]):
    """The entities of one text, from left to right."""

    def __init__(self, entities: Iterable[Entity] = (), text: str = "") -> None:
        super().__init__(entities)
        self.text = text
        self.types: Sequence[str] = ()  # that the tagger could find
        # With explain=True: the gazetteer's names in the text, and what `never` rules dropped.
        self.matches: Sequence[Entity] = ()
        self.dropped: Sequence[Entity] = ()

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each entity, for pandas, JSON or a column of a dataset."""
        return [
            {"start": e.start, "end": e.end, "text": e.text, "label": e.label, "score": e.score}
            for e in self
        ]

    def _repr_html_(self) -> str:
        return _html.text(self.text, self, self.types)


class Results(list[Entities]):
    """The entities of each of several texts."""

    @overload
    def __getitem__(self, at: SupportsIndex) -> Entities: ...
    @overload
    def __getitem__(self, at: slice) -> Results: ...

    def __getitem__(self, at: SupportsIndex | slice) -> Entities | Results:
        return (
            Results(super().__getitem__(at)) if isinstance(at, slice) else super().__getitem__(at)
        )

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each entity, in which `index` is the place of its text."""
        return [{"index": i, **row} for i, found in enumerate(self) for row in found.rows()]

    def _repr_html_(self) -> str:
        return _html.first_of(self, Entities._repr_html_, "texts")


@dataclass(frozen=True)
class Suggestion:
    """A text that is worth labelling, from 0 to 1, with the tagger's guesses."""

    index: int
    text: str
    worth: float
    entities: Entities

    def _repr_html_(self) -> str:
        return self.entities._repr_html_()
