"""An encoder's weights."""

from __future__ import annotations

import os
from typing import Any

from . import _arguments, _library
from ._arguments import AnyPath
from ._calls import Handle, call
from .errors import ClosedError
from .progress import ProgressSetting, Watch

SETTINGS = ("device", "precision", "threads", "scorer", "layer")


def _open(name: AnyPath | None, settings: dict[str, Any], progress: ProgressSetting) -> Handle:
    path = None if name is None else _arguments.path(name, "the model's name")
    pairs = _arguments.settings(_arguments.pairs(settings))
    with Watch(progress) as watch:
        return Handle(call(_library.model_open, path, pairs, *watch), _library.model_close)


class Model:
    """Weights that serve any number of taggers. A pickle holds only their name and settings.

    `name` is "general", which is the default; "multilingual"; a checkpoint; a Hugging Face folder;
    or a name on the hub, which is downloaded once. With `bank`, the name, the scorer and the layer
    are by default those that the bank was saved with. The other settings are the command's flags.
    """

    def __init__(
        self,
        name: AnyPath | None = None,
        *,
        device: str | None = None,
        precision: str | None = None,
        threads: int | None = None,
        scorer: str | None = None,
        layer: int | None = None,
        bank: AnyPath | None = None,
        progress: ProgressSetting = None,
    ) -> None:
        given = dict(zip(SETTINGS, (device, precision, threads, scorer, layer)), bank=bank)
        self._handle: Handle | None = _open(name, given, progress)
        self._is_closed = False
        self.name = os.fsdecode(_library.model_name(self._handle))  # right from any folder
        given["bank"] = bank and os.path.abspath(bank)
        self.settings = {key: value for key, value in given.items() if value is not None}

    def _opened(self) -> Handle:
        handle = self._handle
        if self._is_closed:
            raise ClosedError("the model is closed; open another")
        if not handle:  # it was unpickled
            handle = self._handle = _open(self.name, self.settings, None)
        return handle

    def close(self) -> None:
        """Frees the weights, as soon as no tagger has them."""
        self._is_closed, self._handle = True, None

    def __enter__(self) -> Model:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_handle": None}

    def __repr__(self) -> str:
        settings = "".join(f", {key}={value!r}" for key, value in self.settings.items())
        return f"Model({self.name!r}{settings})"
