"""The scores of an evaluation or of an audit."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

from . import _html
from .results import Example, Mark


@dataclass(frozen=True)
class Score:
    """Of exact spans, in percent. With several draws these are means, and `f1_sd` is over them."""

    precision: float
    recall: float
    f1: float
    f1_sd: float
    gold: int
    predicted: float


@dataclass(frozen=True)
class Suspect:
    """The place in an example that the other examples disagree with most."""

    example: Example
    doubt: str  # "type", "edges", "unmarked" or "no entity"
    marked: Mark | None
    suggested: Mark | None
    margin: float  # by which the others prefer their suggestion


@dataclass(frozen=True)
class Report(Score):
    """The score of all types together, and of each. An audit also has suspects, the worst first."""

    types: dict[str, Score] = field(repr=False)
    suspects: list[Suspect] = field(repr=False)

    def rows(self) -> list[dict[str, Any]]:
        """A dict for each type, for pandas or JSON."""
        return [_row(label, score) for label, score in self.types.items()]

    def _repr_html_(self) -> str:
        return _html.table([*self.rows(), _row("all types", self)])


def _row(label: str, score: Score) -> dict[str, Any]:
    return {"label": label, **{key.name: getattr(score, key.name) for key in fields(Score)}}
