"""Word of slow work, and the way that Ctrl-C stops it."""

from __future__ import annotations

import os
import sys
import time
import types
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any, Union

from . import _library
from ._calls import warn, worded

_FIRST_SECONDS, _NEXT_SECONDS = 1.0, 0.2  # before a line is shown, and before it changes


@dataclass(frozen=True)
class Progress:
    """How far a task is. After each step of training, `task` is "training"."""

    task: str
    done: float
    total: float
    loss: float | None = None  # of that step
    dev_f1: float | None = None  # if that step was validated

    def __str__(self) -> str:
        if self.loss is None:
            return f"{self.task} {self.done / self.total:.0%}" if self.total else self.task
        return f"{self.task} {self.done:.0f}/{self.total:.0f}, loss {self.loss:.4f}"


# None shows a line in a terminal or a notebook, True anywhere and False nowhere. A function is
# called in place of that, and cancels the work by returning False.
ProgressSetting = Union[bool, Callable[[Progress], object], None]


class _Line:
    """Progress as a line of stderr that rewrites itself, which notebooks show too."""

    def __init__(self, delay: float) -> None:
        self.due = time.monotonic() + delay
        self.text = ""
        self.width = 0  # of the line, once it is shown

    def __call__(self, progress: Progress) -> None:
        self.text = str(progress)
        if progress.dev_f1 is not None:
            self.text += f", dev F1 {progress.dev_f1:.1f}"
            self.show()
            self.end()
        elif time.monotonic() >= self.due:
            self.show()

    def show(self, end: str = "") -> None:
        print("\r" + self.text.ljust(self.width), end=end, file=sys.stderr, flush=True)
        self.width = 0 if end else len(self.text)
        self.due = time.monotonic() + _NEXT_SECONDS

    def end(self) -> None:
        if self.width:
            self.show("\n")


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


# Python handles a signal as it enters a function, and ctypes would discard what that raises. A
# generator is resumed inside its `try`, so the callback is send(), with one as its context.
_SEND = _library.PROGRESS_FN(types.GeneratorType.send)


class Watch:
    """Around a call of the library, and gives its arguments `progress` and `context`.

    An exception in the callback, such as KeyboardInterrupt, cancels the call and is then raised.
    """

    def __init__(self, setting: ProgressSetting, on_warning: Callable[[str], None] = warn) -> None:
        self.on_warning = on_warning
        self.raised: BaseException | None = None
        self.tell: Callable[[Progress], object] | None = None
        if callable(setting):
            self.tell = setting
        elif setting or (setting is None and _is_watched()):
            self.tell = _Line(0 if setting else _FIRST_SECONDS)

    def __enter__(self) -> tuple[Any, Any]:
        listener = self._listen()
        next(listener)
        return _SEND, listener

    def __exit__(self, *_: object) -> None:
        if isinstance(self.tell, _Line):
            self.tell.end()
        if self.raised:
            raise self.raised from None

    def _listen(self) -> Generator[bool, Any, None]:
        goes_on = True
        while True:
            try:
                while True:
                    report = (yield goes_on)[0]
                    if goes_on and report.warning:
                        self.on_warning(worded(report.warning))
                    elif goes_on and self.tell:
                        answer = self.tell(_read(report))
                        goes_on = answer is None or bool(answer)
            except GeneratorExit:
                return
            except BaseException as raised:
                self.raised, goes_on = raised, False


def _read(report: _library.Progress) -> Progress:
    loss, dev_f1 = (None if value == -1 else value for value in (report.loss, report.dev_f1))
    return Progress(os.fsdecode(report.task), report.done, report.total, loss, dev_f1)
