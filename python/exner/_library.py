"""exner.h in ctypes, with its names less `exner_`. The header says what each function does."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, Structure, c_bool, c_char_p, c_double, c_int, c_size_t, c_uint64
from ctypes import c_void_p as pointer
from pathlib import Path
from typing import Any

BUILT = Path(__file__).resolve().parent / "_built"  # by `make python`

# A call through the first releases the GIL. The second is for those that take no time, since a
# thread that gives up the GIL may wait milliseconds to get it back.
_slow = ctypes.CDLL(str(BUILT / "libexner.so"))
_quick = ctypes.PyDLL(str(BUILT / "libexner.so"))


class Message(Structure):
    """exner_error, which also holds a warning."""

    _fields_ = [("message", ctypes.c_char * 1024)]


class Progress(Structure):
    _fields_ = [
        ("task", c_char_p),
        ("done", c_double),
        ("total", c_double),
        ("loss", c_double),
        ("dev_f1", c_double),
        ("warning", c_char_p),
    ]


class Mark(Structure):
    _fields_ = [("start", c_size_t), ("end", c_size_t), ("label", c_char_p)]


class Example(Structure):
    _fields_ = [
        ("id", c_uint64),
        ("text", c_char_p),
        ("marks", POINTER(Mark)),
        ("n_marks", c_size_t),
        ("file", c_char_p),
        ("line", c_size_t),
    ]


class Entity(Structure):
    _fields_ = [
        ("start", c_size_t),
        ("end", c_size_t),
        ("label", c_char_p),
        ("score", c_double),
        ("gate", c_double),
    ]


class Contribution(Structure):
    _fields_ = [
        ("example", c_uint64),
        ("file", c_char_p),
        ("line", c_size_t),
        ("text", c_char_p),
        ("start", c_size_t),
        ("end", c_size_t),
        ("weight", c_double),
    ]


class Rule(Structure):
    _fields_ = [("file", c_char_p), ("line", c_size_t), ("pattern", c_char_p)]


class Suggestion(Structure):
    _fields_ = [("text", c_size_t), ("worth", c_double)]


class Score(Structure):
    _fields_ = [
        ("label", c_char_p),
        ("precision", c_double),
        ("recall", c_double),
        ("f1", c_double),
        ("f1_sd", c_double),
        ("gold", c_size_t),
        ("predicted", c_double),
    ]


class Suspect(Structure):
    _fields_ = [
        ("example", POINTER(Example)),
        ("doubt", c_char_p),
        ("marked", Mark),
        ("suggested", Mark),
        ("margin", c_double),
    ]


PROGRESS_FN = ctypes.CFUNCTYPE(c_bool, ctypes.py_object, POINTER(Progress))


def _declare(library: ctypes.CDLL, name: str, result: Any, *arguments: Any) -> Any:
    function = library["exner_" + name]
    function.restype, function.argtypes = result, arguments
    return function


text, texts, size, id_ = c_char_p, POINTER(c_char_p), c_size_t, c_uint64
error = warning = POINTER(Message)
marks = (POINTER(Mark), size)
watch = (PROGRESS_FN, ctypes.py_object)

# fmt: off
version = _declare(_quick, "version", text)
error_kind = _declare(_quick, "error_kind", c_int, error)

model_open = _declare(_slow, "model_open_watched", pointer, text, texts, *watch, error)
model_name = _declare(_quick, "model_name", text, pointer)
model_close = _declare(_slow, "model_close", None, pointer)

tagger_new = _declare(_slow, "tagger_new", pointer, pointer, texts, error)
tagger_free = _declare(_slow, "tagger_free", None, pointer)
tagger_save = _declare(_slow, "tagger_save", c_bool, pointer, text, error)
tagger_load = _declare(_slow, "tagger_load", pointer, pointer, text, texts, warning, error)
tagger_pack = _declare(_slow, "tagger_pack", pointer, pointer, error)
tagger_unpack = _declare(_slow, "tagger_unpack", pointer, pointer, text, texts, warning, error)
pack_free = _declare(_quick, "pack_free", None, pointer)
set_gazetteer = _declare(_slow, "set_gazetteer", c_bool, pointer, texts, size, error)
set_rules = _declare(_slow, "set_rules", c_bool, pointer, texts, size, error)

add_example = _declare(_slow, "add_example", id_, pointer, text, *marks, error)
add_marked = _declare(_slow, "add_marked", id_, pointer, text, error)
add_corpus = _declare(_slow, "add_corpus", id_, pointer, pointer, POINTER(size), error)
replace_example = _declare(_slow, "replace_example", c_bool, pointer, id_, text, *marks, error)
remove_example = _declare(_slow, "remove_example", c_bool, pointer, id_, error)
remove_type = _declare(_slow, "remove_type", c_bool, pointer, text, error)
list_examples = _declare(_slow, "list_examples", pointer, pointer, error)
example_at = _declare(_quick, "example_at", POINTER(Example), pointer, size)
examples_free = _declare(_quick, "examples_free", None, pointer)

tag = _declare(_slow, "tag_watched", pointer, pointer, texts, size, *watch, error)
suggest = _declare(_slow, "suggest_watched", pointer, pointer, texts, size, size, *watch, error)
result_free = _declare(_quick, "result_free", None, pointer)
type_at = _declare(_quick, "type_at", text, pointer, size)
entity_at = _declare(_quick, "entity_at", POINTER(Entity), pointer, size, size)
match_at = _declare(_quick, "match_at", POINTER(Entity), pointer, size, size)
dropped_at = _declare(_quick, "dropped_at", POINTER(Entity), pointer, size, size)
contribution_at = _declare(_quick, "contribution_at", POINTER(Contribution), POINTER(Entity), size)
name_share = _declare(_quick, "name_share", c_double, POINTER(Entity))
rule_of = _declare(_quick, "rule_of", POINTER(Rule), POINTER(Entity))
suggestion_at = _declare(_quick, "suggestion_at", POINTER(Suggestion), pointer, size)

corpus_new = _declare(_quick, "corpus_new", pointer, error)
corpus_free = _declare(_quick, "corpus_free", None, pointer)
corpus_add = _declare(_quick, "corpus_add", c_bool, pointer, text, *marks, error)
corpus_add_marked = _declare(_quick, "corpus_add_marked", c_bool, pointer, text, error)
corpus_add_file = _declare(_slow, "corpus_add_file", c_bool, pointer, text, texts, warning, error)
corpus_add_records = _declare(_slow, "corpus_add_records", c_bool, pointer, text, texts, texts,
                              warning, error)

evaluate = _declare(_slow, "evaluate", pointer, pointer, pointer, texts, *watch, error)
audit = _declare(_slow, "audit", pointer, pointer, error)
report_free = _declare(_quick, "report_free", None, pointer)
score_at = _declare(_quick, "score_at", POINTER(Score), pointer, size)
suspect_at = _declare(_quick, "suspect_at", POINTER(Suspect), pointer, size)
train = _declare(_slow, "train", c_bool, POINTER(pointer), POINTER(pointer), texts, *watch, error)
# fmt: on
