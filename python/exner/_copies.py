"""Copies the library's results into Python's, with offsets in characters in place of bytes."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from . import _library
from ._calls import Handle, each
from .reports import Report, Score, Suspect
from .results import Contribution, Entities, Entity, Example, Mark, Results, Rule


class _Ruler:
    """Measures parts of a text that come from left to right, so a long text is counted once."""

    def __init__(self, text: bytes) -> None:
        self.text, self.byte, self.index = text, 0, 0

    def measure(self, part: Any) -> tuple[int, int, str]:
        self.index += len(self.text[self.byte : part.start].decode())
        self.byte = part.start
        words = self.text[part.start : part.end].decode()
        return self.index, self.index + len(words), words


def _file(name: bytes | None) -> str | None:
    return None if name is None else os.fsdecode(name)


def _marks(text: bytes, marks: Iterable[_library.Mark]) -> Iterator[Mark]:
    ruler = _Ruler(text)
    return (Mark(*ruler.measure(mark), mark.label.decode()) for mark in marks if mark.label)


def example(given: _library.Example) -> Example:
    marks = tuple(_marks(given.text, given.marks[: given.n_marks]))
    return Example(given.id, given.text.decode(), marks, _file(given.file), given.line)


def _contribution(given: _library.Contribution) -> Contribution:
    start, end, _ = _Ruler(given.text).measure(given)
    text = given.text.decode()
    return Contribution(
        given.example, _file(given.file), given.line, text, start, end, given.weight
    )


def _entities(pointers: Iterable[Any], text: bytes, files: Mapping[str, str]) -> Iterator[Entity]:
    ruler = _Ruler(text)
    for pointer in pointers:
        given = pointer[0]
        entity = Entity(
            *ruler.measure(given),
            given.label.decode(),
            given.score,
            gate=given.gate if given.gate >= 0 else None,
            examples=tuple(_contribution(c[0]) for c in each(_library.contribution_at, pointer)),
            name_share=_library.name_share(pointer),
        )
        if rule := _library.rule_of(pointer):
            file, pattern = files[os.fsdecode(rule[0].file)], rule[0].pattern.decode()
            entity = replace(entity, rule=Rule(file, rule[0].line, pattern))
        yield entity


def types(result: Handle) -> tuple[str, ...]:
    return tuple(label.decode() for label in each(_library.type_at, result))


def results(result: Handle, texts: Sequence[bytes], files: Mapping[str, str]) -> Results:
    """`files` has the user's name for each path that rules were read from."""
    copies, labels = Results(), types(result)
    for i, text in enumerate(texts):
        found = Entities(_entities(each(_library.entity_at, result, i), text, files), text.decode())
        found.types = labels
        found.matches = tuple(_entities(each(_library.match_at, result, i), text, files))
        found.dropped = tuple(_entities(each(_library.dropped_at, result, i), text, files))
        copies.append(found)
    return copies


def _numbers(given: _library.Score) -> tuple[float, float, float, float, int, float]:
    return given.precision, given.recall, given.f1, given.f1_sd, given.gold, given.predicted


def _suspect(given: _library.Suspect) -> Suspect:
    text = given.example[0].text
    marked, suggested = (next(_marks(text, [m]), None) for m in (given.marked, given.suggested))
    return Suspect(example(given.example[0]), given.doubt.decode(), marked, suggested, given.margin)


def report(address: int) -> Report:
    """Takes over the library's report."""
    handle = Handle(address, _library.report_free)
    total, *scores = (score[0] for score in each(_library.score_at, handle))
    return Report(
        *_numbers(total),
        {score.label.decode(): Score(*_numbers(score)) for score in scores},
        [_suspect(suspect[0]) for suspect in each(_library.suspect_at, handle)],
    )
