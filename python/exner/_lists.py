"""Rules and gazetteers. A tagger keeps their content, so that its copies need no files."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Union

from . import _arguments
from ._arguments import AnyPath
from ._calls import Handle, call, place
from ._corpus import is_path
from .errors import Error, FileError, InputError, SettingError

# A path, or many items: paths, and tuples such as ("always", "ticket", r"T-\d+").
Rules = Union[AnyPath, Iterable[Union[AnyPath, Sequence[str]]], None]
# The same with tuples such as ("Halo", "game"); or a dict such as {"game": ["Halo"]}.
Gazetteer = Union[Rules, Mapping[str, Iterable[str]]]


class File(NamedTuple):
    name: str
    content: bytes


def _read(path: AnyPath) -> File:
    name = os.fsdecode(path)
    try:
        with open(_arguments.path(path), "rb") as file:
            return File(name, file.read())
    except OSError as error:
        raise FileError(f"{name}: cannot open ({error.strerror}); check the path") from None


def _line(fields: Any, shape: Sequence[str], encoding: str) -> bytes:
    if not isinstance(fields, (tuple, list)) or len(fields) != len(shape):
        raise TypeError(f"{fields!r:.80} is neither a path nor ({', '.join(shape)})")
    for field, what in zip(fields, shape):
        _arguments.utf8(field, f"the {what}")
        if any(gap in field for gap in "\t\r\n") or (what == "pattern" and field != field.strip()):
            raise InputError(
                f"the {what} {field!r:.80} has a tab, a line break or a space at its end;"
                r" remove it, or in a pattern write \t, \n or \x20"
            )
    try:
        return ("\t".join(fields) + "\n").encode(encoding)
    except (LookupError, UnicodeEncodeError):
        raise SettingError(f"encoding={encoding} cannot hold it; leave that out") from None


def _gather(given: Any, name: str, shape: Sequence[str], encoding: str) -> list[File]:
    files, lines = [], []
    if hasattr(given, "itertuples"):  # pandas
        given = given.itertuples(index=False)
    for i, item in enumerate(() if given is None else [given] if is_path(given) else given):
        if is_path(item):
            files.append(_read(item))
        else:
            with place(f"{name}[{i}]"):
                lines.append(_line(item, shape, encoding))
    return [*files, File(name, b"".join(lines))] if lines else files


def rules(given: Rules, encoding: str) -> list[File]:
    if isinstance(given, (tuple, list)) and given and given[0] in ("always", "never"):
        raise TypeError(f"rules: {given!r:.80} is one rule; put it in a list")
    return _gather(given, "rules", ("kind", "type", "pattern"), encoding)


def gazetteer(given: Gazetteer, encoding: str) -> list[File]:
    if isinstance(given, Mapping):
        if any(isinstance(names, str) for names in given.values()):
            raise TypeError('gazetteer: give a list of names for each type, as {"game": ["Halo"]}')
        given = [(name, label) for label, names in given.items() for name in names]
    return _gather(given, "gazetteer", ("name", "type"), encoding)


def hand_over(
    setter: Callable[..., Any], tagger: Handle, files: Sequence[File], names: dict[str, str]
) -> None:
    """The library reads temporary copies, and `names` gets the user's name for each."""
    if not files:
        call(setter, tagger, None, 0)
        return
    with tempfile.TemporaryDirectory(prefix="exner-") as folder:
        copies = {os.path.join(folder, f"{i}.tsv"): file for i, file in enumerate(files)}
        for path, file in copies.items():
            names[path] = file.name
            with open(path, "wb") as copy:
                copy.write(file.content)
        try:
            call(setter, tagger, _arguments.strings(list(map(os.fsencode, copies))), len(copies))
        except Error as error:
            error.args = (renamed(str(error), names),)
            raise


def renamed(message: str, names: Mapping[str, str]) -> str:
    for path, name in list(names.items()):
        message = message.replace(path, name)
    return message
