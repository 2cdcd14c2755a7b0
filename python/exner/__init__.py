"""Finds new kinds of entities in text from a few examples.

>>> tagger = exner.Tagger(["I cannot play [Minecraft](game) on my [Xbox One](device)"])
>>> for entity in tagger.tag("Halo freezes on my Steam Deck"):
...     print(entity.start, entity.end, entity.text, entity.label, entity.score)

The package is a binding of the C library libexner, whose settings are keywords here: the flag
--top-k is top_k. docs/python.md is its manual.
"""

from . import _library
from .errors import (
    CancelledError,
    ClosedError,
    DeviceError,
    Error,
    ExnerWarning,
    FileError,
    InputError,
    ModelError,
    NetworkError,
    NotFoundError,
    NumericError,
    OutOfMemoryError,
    SettingError,
)
from .model import Model
from .progress import Progress
from .reports import Report, Score, Suspect
from .results import Contribution, Entities, Entity, Example, Mark, Results, Rule, Suggestion
from .tagger import Tagger
from .training import CONFIGS, evaluate, train

__version__: str = _library.version().decode()

__all__ = [
    "CONFIGS",
    "CancelledError",
    "ClosedError",
    "Contribution",
    "DeviceError",
    "Entities",
    "Entity",
    "Error",
    "Example",
    "ExnerWarning",
    "FileError",
    "InputError",
    "Mark",
    "Model",
    "ModelError",
    "NetworkError",
    "NotFoundError",
    "NumericError",
    "OutOfMemoryError",
    "Progress",
    "Report",
    "Results",
    "Rule",
    "Score",
    "SettingError",
    "Suggestion",
    "Suspect",
    "Tagger",
    "evaluate",
    "train",
]
