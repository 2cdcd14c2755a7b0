"""Training a model, and measuring a tagger."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from . import _arguments, _copies, _corpus, _library
from ._arguments import AnyPath
from ._calls import Handle, call
from ._corpus import Data, Reading
from .model import Model
from .progress import ProgressSetting, Watch
from .reports import Report
from .tagger import Tagger

CONFIGS: Path = _library.BUILT / "configs"  # the recipes, such as fit-small.ini


def evaluate(
    tagger: Tagger,
    test: Data,
    *,
    shots: int | None = None,
    draws: int | None = None,
    progress: ProgressSetting = None,
    **reading: Any,
) -> Report:
    """Scores a tagger on labelled data, without its rules.

    With `shots` it is a benchmark, as `exner eval` is: each draw takes that many marks of each type
    from the tagger's examples. The other keywords say how the data is read, if not as the examples.
    """
    state, own = tagger._use(), Reading.take(reading)
    how = Reading([*state.reading.pairs, *own.pairs], own.tag_names or state.reading.tag_names)
    corpus = _corpus.read(test, how, "test")
    settings = _arguments.settings(
        _arguments.pairs(dict(reading, shots=shots, draws=draws, warn=True))
    )
    with Watch(progress) as watch:
        return _copies.report(call(_library.evaluate, state.handle, corpus, settings, *watch))


def train(
    *corpora: Data,
    out: AnyPath,
    dev: Data | None = None,
    config: AnyPath | None = None,
    progress: ProgressSetting = None,
    **settings: Any,
) -> Path:
    """Fine-tunes a model in the folder `out`, and returns its checkpoint.

    That is best.h5 if there is dev data, and else last.h5. The other keywords are the flags of
    `exner train`, such as model, steps or lr. Ctrl-C saves, and resume=True goes on from there.
    """
    reading = Reading.take(settings)
    if "train" in settings:
        corpora = (*corpora, settings.pop("train"))
    if isinstance(settings.get("model"), Model):
        settings["model"] = settings["model"].name
    train_files, train_data = _sort(corpora, reading, "train")
    dev_files, dev_data = _sort([] if dev is None else [dev], reading, "dev")
    settings.update(out=out, config=config, train=train_files, dev=dev_files, warn=True)
    pairs = _arguments.settings([*_arguments.pairs(settings), *reading.pairs])
    with Watch(progress) as watch:
        call(_library.train, _array(train_data), _array(dev_data), pairs, *watch)
    best = Path(out, "best.h5")
    return best if best.exists() else Path(out, "last.h5")


def _sort(corpora: Sequence[Any], reading: Reading, name: str) -> tuple[list[Any], list[Handle]]:
    """The files, which the run reads and records itself, and the corpora that were in memory."""
    files, handles = [], []
    for corpus in corpora:
        if _corpus.is_path(corpus):
            files.append(corpus)
        elif isinstance(corpus, (list, tuple)) and corpus and all(map(_is_file, corpus)):
            files += corpus
        else:
            handles.append(_corpus.read(corpus, reading, name))
    return files, handles


def _is_file(item: object) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))


def _array(corpora: Sequence[Handle]) -> Any:
    """It ends with NULL."""
    return (ctypes.c_void_p * (len(corpora) + 1))(*(corpus._as_parameter_ for corpus in corpora))
