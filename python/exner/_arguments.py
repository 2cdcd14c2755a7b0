"""Python's values as the library takes them. What C could not see, such as a NUL, is refused."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol, Union

from . import _library
from ._calls import warn
from .errors import InputError, SettingError

AnyPath = Union[str, "os.PathLike[str]"]


class HasOffsets(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def label(self) -> str: ...


Span = Union[Sequence[Any], Mapping[str, Any], HasOffsets]


def utf8(text: str, what: str) -> bytes:
    if not isinstance(text, str):
        raise TypeError(f"{what} is of type {type(text).__name__}; give a str")
    if "\0" in text:
        raise InputError(f"{what} has a NUL at index {text.index(chr(0))}; replace it by a space")
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise InputError(
            f"{what} has a lone surrogate at index {error.start}; decode it with its own encoding,"
            " or replace that character"
        ) from None


def path(name: AnyPath, what: str = "the path") -> bytes:
    """A path or a setting, whose bytes need not be UTF-8."""
    try:
        encoded = os.fsencode(name)
    except UnicodeEncodeError:
        raise SettingError(f"{what} has a lone surrogate; remove it") from None
    if b"\0" in encoded:
        raise SettingError(f"{what} has a NUL; remove it")
    return encoded


def whole(number: int, what: str) -> int:
    """ctypes would cut any other number down to one that fits."""
    if not 0 <= operator.index(number) < 1 << 64:
        raise SettingError(f"{what} is {number}; give a whole number from 0 to 2**64 - 1")
    return operator.index(number)


def strings(items: Sequence[bytes]) -> Any:
    """An array that ends with NULL."""
    array = (_library.text * (len(items) + 1))()
    array[: len(items)] = list(items)
    return array


def pairs(settings: Mapping[str, Any]) -> list[str]:
    """Keywords as "key=value". None is the default, and a list repeats its key."""
    written = []
    for key, given in settings.items():
        for value in given if isinstance(given, (list, tuple)) else [given]:
            if hasattr(value, "item"):  # numpy's
                value = value.item()
            if isinstance(value, bool):
                value = str(value).lower()
            elif isinstance(value, (bytes, os.PathLike)):
                value = os.fsdecode(value)
            elif not isinstance(value, (str, int, float, type(None))):
                raise TypeError(
                    f"{key} is a {type(value).__name__}; give a str, a number or a path"
                )
            if value is not None:
                written.append(f"{key.replace('_', '-')}={value}")
    return written


def settings(written: Iterable[str]) -> Any:
    return strings([path(pair, f"the setting {pair.partition('=')[0]!r}") for pair in written])


def take(given: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    """Moves some keywords to a dict of their own."""
    return {key: given.pop(key) for key in keys if key in given}


def parts(span: Any) -> tuple[int, int, str]:
    try:
        if isinstance(span, Mapping):
            start, end, label = span["start"], span["end"], span["label"]
        elif hasattr(span, "start_char"):  # spaCy's, whose `start` counts tokens
            start, end, label = span.start_char, span.end_char, span.label_
        elif hasattr(span, "label"):
            start, end, label = span.start, span.end, span.label
        else:
            start, end, label = span
        return operator.index(start), operator.index(end), label
    except (AttributeError, KeyError, TypeError, ValueError):
        raise TypeError(
            f"{span!r:.80} is no span; give (start, end, label), with indices of the text"
        ) from None


@contextmanager
def noting_cuts() -> Iterator[list[str]]:
    """Gives one warning for all the spans that example() finds to cut a word."""
    cuts: list[str] = []
    yield cuts
    if cuts:
        warn(
            f"spans that start or end inside a word: {len(cuts)}, first {cuts[0]!r:.80};"
            " if that is a slip, give offsets for which text[start:end] is the entity"
        )


def example(text: str, spans: Iterable[Span], cuts: list[str]) -> tuple[bytes, Any, int]:
    """A text, an array of marks in bytes, and its length."""
    encoded, marks = utf8(text, "the text"), []
    for start, end, label in map(parts, spans):
        if not 0 <= start < end <= len(text):
            raise InputError(
                f"{start}-{end} is no part of a text of {len(text)} characters; check the offsets"
            )
        edges = (text[at - 1 : at + 1] for at in (start, end) if 0 < at < len(text))
        if any(before.isalpha() and after.islower() for before, after in map(tuple, edges)):
            cuts.append(text[start:end])
        first, last = len(text[:start].encode()), len(text[:end].encode())
        marks.append(_library.Mark(first, last, utf8(label, "a label")))
    return encoded, (_library.Mark * len(marks))(*marks), len(marks)
