"""All that a tagger is, and that as bytes. docs/models.md has their format."""

from __future__ import annotations

import base64
import ctypes
import functools
import json
import weakref
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _arguments, _library, _lists
from ._calls import Handle, call, warn, worded
from ._corpus import Reading
from .errors import ModelError
from .model import Model

FORMAT, VERSION = "exner tagger", 1
MACHINE_SETTINGS = ("device", "precision", "threads")


@dataclass
class State:
    handle: Handle
    model: Model
    pairs: Sequence[str]  # its settings, those of `reading` aside
    reading: Reading
    rules: Sequence[_lists.File] = ()
    gazetteer: Sequence[_lists.File] = ()
    rule_files: dict[str, str] = field(default_factory=dict)  # as _lists.hand_over() fills it
    is_shared: bool = False  # by the taggers that were unpickled alike, so none may change it

    @classmethod
    def open(cls, model: Model, pairs: Sequence[str], reading: Reading, *source: Any) -> State:
        """`source` is nothing; or the function that loads examples, and what it reads."""
        weights, warning = model._opened(), _library.Message()
        settings = _arguments.settings([*pairs, *reading.pairs])
        if source:
            address = call(source[0], weights, source[1], settings, warning)
        else:
            address = call(_library.tagger_new, weights, settings)
        state = cls(Handle(address, _library.tagger_free, weights), model, pairs, reading)
        warn(worded(warning.message))
        return state

    @property
    def encoding(self) -> str:
        """Of its files."""
        return dict(pair.split("=", 1) for pair in self.reading.pairs).get("encoding", "utf-8")

    def set_rules(self, files: Sequence[_lists.File]) -> None:
        _lists.hand_over(_library.set_rules, self.handle, files, self.rule_files)
        self.rules = files

    def set_gazetteer(self, files: Sequence[_lists.File]) -> None:
        if files or self.gazetteer:
            _lists.hand_over(_library.set_gazetteer, self.handle, files, {})
        self.gazetteer = files

    def to_bytes(self) -> bytes:
        pack = Handle(call(_library.tagger_pack, self.handle), _library.pack_free)
        machine = {key: self.model.settings.get(key) for key in MACHINE_SETTINGS}
        saved = {
            "format": FORMAT,
            "format_version": VERSION,
            "model": self.model.name,
            "machine": {key: str(value) for key, value in machine.items() if value is not None},
            "settings": self.pairs,
            "reading": self.reading.pairs,
            "tag_names": self.reading.tag_names,
            "rules": _write_files(self.rules),
            "gazetteer": _write_files(self.gazetteer),
            "pack": json.loads(ctypes.string_at(pack._as_parameter_)),
        }
        return json.dumps(saved, separators=(",", ":")).encode()


def _write_files(files: Sequence[_lists.File]) -> list[tuple[str, str]]:
    return [(file.name, base64.b64encode(file.content).decode()) for file in files]


def _strings(saved: Any) -> list[str]:
    if not isinstance(saved, list) or not all(isinstance(item, str) for item in saved):
        raise TypeError
    return saved


def _read_files(saved: Sequence[Sequence[str]]) -> list[_lists.File]:
    return [
        _lists.File(name, base64.b64decode(text, validate=True))
        for name, text in map(_strings, saved)
    ]


_models: weakref.WeakValueDictionary[str, Model] = weakref.WeakValueDictionary()


def _model_for(name: Any, settings: Mapping[str, Any], digest: int) -> Model:
    """One that a restored tagger has already, if those are the same weights."""
    key = repr((name, settings, digest))
    return _models.get(key) or _models.setdefault(key, Model(name, **settings))


def from_bytes(data: bytes, model: Any = None, **machine: Any) -> State:
    try:
        saved = json.loads(data)
        if (saved["format"], saved["format_version"]) != (FORMAT, VERSION):
            raise ModelError(
                f"this is format {saved['format_version']} of {saved['format']!r}, and not format"
                f" {VERSION} of {FORMAT!r}; upgrade exner"
            )
        pack = saved["pack"]
        name, digest = model or _strings([saved["model"]])[0], pack["digest"]
        settings = {key: pack["flags"].get(key) for key in ("scorer", "layer")}
        settings.update({key: saved["machine"].get(key) for key in MACHINE_SETTINGS}, **machine)
        pairs = _strings(saved["settings"])
        reading = Reading(_strings(saved["reading"]), _strings(saved["tag_names"]))
        rules, gazetteer = _read_files(saved["rules"]), _read_files(saved["gazetteer"])
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ModelError("not a saved tagger, or a damaged one; save it again") from None
    opened = name if isinstance(name, Model) else _model_for(name, settings, digest)
    state = State.open(opened, pairs, reading, _library.tagger_unpack, json.dumps(pack).encode())
    state.set_rules(rules)
    state.set_gazetteer(gazetteer)
    return state


@functools.lru_cache(maxsize=2)
def shared(data: bytes) -> State:
    """A worker gets its tagger again with each task, and this saves it from solving again."""
    state = from_bytes(data)
    state.is_shared = True
    return state
