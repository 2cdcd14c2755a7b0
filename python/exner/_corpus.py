"""Labelled data, from files or from memory, as the library's corpus."""

from __future__ import annotations

import io
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Union

from . import _arguments, _library
from ._arguments import AnyPath
from ._calls import Handle, call, place, warn, worded
from .errors import InputError
from .results import Entities, Example, Suggestion

# A path, or many items: marked lines, pairs of a text and its spans, dicts or Path objects.
Data = Union[AnyPath, Iterable[Any]]

_SETTINGS = (
    *("encoding", "input_format", "word_column", "tag_column"),
    *("text_key", "spans_key", "offset_unit", "offset_end"),
)


@dataclass(frozen=True)
class Reading:
    """How labelled data is read."""

    pairs: Sequence[str]
    tag_names: Sequence[str]

    @classmethod
    def take(cls, settings: dict[str, Any]) -> Reading:
        """Moves its own keywords out of `settings`."""
        names = settings.pop("tag_names", None)
        if isinstance(names, (str, Mapping, set)):
            raise TypeError("tag_names must be a list of the tags, from number 0")
        pairs = _arguments.pairs(_arguments.take(settings, _SETTINGS))
        return cls(pairs, [] if names is None else list(names))


def is_path(data: object) -> bool:
    return isinstance(data, (str, bytes, os.PathLike))


def as_pair(item: Any) -> tuple[str, Any]:
    """The text and the spans of an item."""
    if isinstance(item, Entities):
        return item.text, item
    if isinstance(item, (Example, Suggestion)):
        return item.text, item.entities
    if not isinstance(item, (tuple, list)) or len(item) != 2:
        raise TypeError(f"{item!r:.80} is no example; give a marked line, (text, spans) or a dict")
    text, spans = item
    return text, spans["entities"] if isinstance(spans, Mapping) and "entities" in spans else spans


def _plain(value: Any, feature: Any) -> Any:
    """A value as JSON can hold it. `feature` is Hugging Face's, and may name its numbers."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if hasattr(value, "label") and hasattr(value, "start"):
        value = dict(zip(("start", "end", "label"), _arguments.parts(value)))
    if isinstance(value, Mapping):
        features = feature if isinstance(feature, Mapping) else getattr(feature, "feature", None)
        features = features if isinstance(features, Mapping) else {}
        return {str(key): _plain(item, features.get(key)) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, (str, bytes)):
        inner = feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)
        return [item if isinstance(item, str) else _plain(item, inner) for item in value]
    if isinstance(value, int) and 0 <= value < len(getattr(feature, "names", ())):
        return feature.names[value]
    if isinstance(value, (str, int)) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return None  # such as a date or a picture in another column


def _json(row: Any, features: Any, where: str) -> bytes:
    try:
        return json.dumps(_plain(row, features), ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError(f"{where} has a lone surrogate; replace that character") from None


def _items(data: Any) -> list[Any]:
    if isinstance(data, io.IOBase):
        raise TypeError("an open file could be of any format; give its path")
    if hasattr(data, "iterrows"):  # pandas
        return list(data.to_dict("records"))
    if not isinstance(data, Mapping):
        return list(data)
    columns = [column.tolist() if hasattr(column, "tolist") else column for column in data.values()]
    if not all(
        isinstance(column, (list, tuple)) and len(column) == len(columns[0]) for column in columns
    ):
        raise TypeError(
            f"a dict with the keys {list(data)!r:.80} is no table of columns; give one split of a"
            " dataset, or a list of examples"
        )
    return [dict(zip(data, row)) for row in zip(*columns)]


def _refuse_slips(data: Any, items: Sequence[Any]) -> None:
    """A string alone is a path, and one in a list is a sentence."""
    if isinstance(data, str) and "](" in data and not os.path.exists(data):
        raise InputError("a string alone is a path; put marked lines in a list")
    for item in items:
        if isinstance(item, str) and "](" not in item and os.path.isfile(item):
            raise InputError(f"a string in a list is a sentence; for a file, give Path({item!r})")


def _add_file(corpus: Handle, path: AnyPath, reading: Reading) -> None:
    warning, settings = _library.Message(), _arguments.settings(reading.pairs)
    call(_library.corpus_add_file, corpus, _arguments.path(path), settings, warning)
    warn(worded(warning.message))


def _add_rows(corpus: Handle, lines: Iterable[bytes], reading: Reading) -> None:
    names = _arguments.strings(
        [_arguments.utf8(name, "a tag's name") for name in reading.tag_names]
    )
    warning, settings = _library.Message(), _arguments.settings(reading.pairs)
    call(_library.corpus_add_records, corpus, b"\n".join(lines), names, settings, warning)
    warn(worded(warning.message))


def _add_item(corpus: Handle, item: Any, reading: Reading, cuts: list[str]) -> None:
    if isinstance(item, os.PathLike):
        _add_file(corpus, item, reading)
    elif not isinstance(item, str):
        call(_library.corpus_add, corpus, *_arguments.example(*as_pair(item), cuts))
    elif item.strip():  # as in a file, a blank line is no sentence
        call(_library.corpus_add_marked, corpus, _arguments.utf8(item, "the line"))


def read(data: Any, reading: Reading, name: str) -> Handle:
    """`name` is that of the caller's argument."""
    corpus = Handle(call(_library.corpus_new), _library.corpus_free)
    with place(name):
        items = [] if is_path(data) else _items(data)
        _refuse_slips(data, items)
    if is_path(data):
        _add_file(corpus, data, reading)
    features = getattr(data, "features", None)
    with _arguments.noting_cuts() as cuts:
        for are_rows, group in groupby(enumerate(items), lambda at: isinstance(at[1], Mapping)):
            run = list(group)
            if are_rows:
                lines = [_json(row, features, f"{name}[{i}]") for i, row in run]
                with place(name):  # blank lines make each row's line its place among the items
                    _add_rows(corpus, [b""] * run[0][0] + lines, reading)
                continue
            for i, item in run:
                with place(f"{name}[{i}]"):
                    _add_item(corpus, item, reading, cuts)
    return corpus
