"""How the library is called: its errors become exceptions, and its objects have owners."""

from __future__ import annotations

import ctypes
import inspect
import os
import re
import warnings
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import _library, errors

_KINDS = (  # in the order of exner_kind
    errors.Error,
    errors.SettingError,
    errors.InputError,
    errors.FileError,
    errors.ModelError,
    errors.NetworkError,
    errors.DeviceError,
    errors.OutOfMemoryError,
    errors.NotFoundError,
    errors.NumericError,
    errors.CancelledError,
)
_WORDS = {
    "exner_add_file()": "Tagger()",
    "exner_model_open()": "Model()",
    "exner_tagger_load()": "Tagger.load()",
    "write key=value, with a key that exner.h lists for this function": (
        "check its spelling, and that `exner COMMAND --help` has such a flag"
    ),
}


def worded(message: bytes) -> str:
    """The library's message, with settings and functions as Python spells them."""
    text = os.fsdecode(message)
    for in_c, in_python in _WORDS.items():
        text = text.replace(in_c, in_python)
    return re.sub(r"`[a-z-]+[`=]", lambda setting: setting[0].replace("-", "_"), text)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls a function whose last argument is its error."""
    error = _library.Message()
    result = function(*arguments, error)
    if not result:
        kind = _library.error_kind(error)
        raise _KINDS[kind if kind < len(_KINDS) else 0](worded(error.message))
    return result


def warn(message: str) -> None:
    """Warns at the caller's own line. An empty message is no warning."""
    if message:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__package__") == __package__:
            frame, level = frame.f_back, level + 1
        warnings.warn(message, errors.ExnerWarning, stacklevel=level)


@contextmanager
def place(name: str) -> Iterator[None]:
    """Says where an error arose."""
    try:
        yield
    except (errors.Error, TypeError) as error:
        error.args = (f"{name}: {error}",)
        raise


def each(item_at: Callable[..., Any], *owner: Any) -> Iterator[Any]:
    """The items of a function named *_at."""
    i = 0
    while item := item_at(*owner, i):
        yield item
        i += 1


class Handle:
    """Owns an object of the library, and is passed in its place.

    The object is freed with the last reference, and a call in flight holds one. So no thread can
    free what another is using. `parent` is freed after it.
    """

    def __init__(
        self, address: int, free: Callable[[int], None], parent: Handle | None = None
    ) -> None:
        self._as_parameter_ = ctypes.c_void_p(address)
        weakref.finalize(self, _free, free, address, parent).atexit = False


def _free(free: Callable[[int], None], address: int, _parent: Handle | None) -> None:
    free(address)
