"""A tagger: examples, and the finding of more like them."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Union, overload

from . import _arguments, _copies, _corpus, _library, _lists, _state
from ._arguments import AnyPath, Span
from ._calls import Handle, call, each, place, warn
from ._corpus import Data, Reading
from ._lists import Gazetteer, Rules
from ._state import State
from .errors import ClosedError, Error, SettingError
from .model import SETTINGS as MODEL_SETTINGS
from .model import Model
from .progress import ProgressSetting, Watch
from .reports import Report
from .results import Entities, Example, Results, Suggestion

Threshold = Union[float, Mapping[str, float], None]

_BATCH_BYTES = 1 << 18  # a stream reads no further ahead, however long its texts are


class Tagger:
    """Finds entities like those in its examples. Any thread may call any method.

    examples:  a labelled file; or marked lines, (text, spans) pairs or a dataset's rows
    model:     a Model; or a name for one, whose settings are then keywords here
    types:     types to find by their names, even with no example
    rules:     as for set_rules(); and gazetteer, as for set_gazetteer()
    threshold: the least score; or a dict of them by type, in which "*" is any other
    explain:   whether each entity has the examples behind it

    The other keywords are the flags of `exner tag`, such as labels="mention" or top_k=3.
    """

    def __init__(
        self,
        examples: Data | None = None,
        *,
        model: Model | AnyPath | None = None,
        types: Iterable[str] | None = None,
        rules: Rules = None,
        gazetteer: Gazetteer = None,
        threshold: Threshold = None,
        explain: bool = False,
        **settings: Any,
    ) -> None:
        settings.update(types=types, threshold=threshold, explain=explain)
        self._start(_open(model, settings, None), rules, gazetteer)
        if examples is not None:
            self.extend(examples)

    def _start(self, state: State | None, rules: Rules = None, gazetteer: Gazetteer = None) -> None:
        self._state = state  # None once it is closed, and until an unpickled one is used
        self._pickled: bytes | None = None  # until that one changes
        self._lock = threading.RLock()
        self._warned: set[str] = set()
        if rules is not None:
            self.set_rules(rules)
        if gazetteer is not None:
            self.set_gazetteer(gazetteer)

    def _use(self, to_change: bool = False) -> State:
        state = self._state
        if state and not (to_change and state.is_shared):
            return state
        with self._lock:
            if self._pickled and to_change:
                self._state, self._pickled = _state.from_bytes(self._pickled), None
            elif self._pickled:
                self._state = _state.shared(self._pickled)
            if not self._state:
                raise ClosedError("the tagger is closed; make another")
            return self._state

    # Tagging

    @overload
    def tag(self, texts: str, *, progress: ProgressSetting = ...) -> Entities: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, texts: Iterator[str]) -> Iterator[Entities]: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, texts: Iterable[str], *, progress: ProgressSetting = ...) -> Results: ...

    def tag(
        self, texts: Iterable[str], *, progress: ProgressSetting = False
    ) -> Entities | Iterator[Entities] | Results:
        """The entities of a text, or of each text of a list. An iterator goes to stream()."""
        if isinstance(texts, str):
            return self._find(_library.tag, [_arguments.utf8(texts, "the text")], progress)[0][0]
        if isinstance(texts, Iterator):
            return self.stream(texts)
        return self._find(_library.tag, list(_encoded(texts)), progress)[0]

    def stream(self, texts: Iterable[str], batch_size: int = 1024) -> Iterator[Entities]:
        """The entities of each text in turn. It reads at most `batch_size` texts ahead."""
        if _arguments.whole(batch_size, "batch_size") == 0:
            raise SettingError("batch_size is 0; give 1 or more")
        self._use()
        return self._stream(_encoded(texts), batch_size)

    def _stream(self, texts: Iterator[bytes], batch_size: int) -> Iterator[Entities]:
        first = 0
        for batch in _batches(texts, batch_size):
            with place(f"in the batch from text {first}"):
                found = self._find(_library.tag, batch, False)[0]
            yield from found
            first += len(batch)

    def suggest(
        self, texts: Iterable[str], count: int = 10, *, progress: ProgressSetting = None
    ) -> list[Suggestion]:
        """The texts that are most worth labelling next, the best first."""
        count = _arguments.whole(count, "count")
        found, result = self._find(_library.suggest, list(_encoded(texts)), progress, count)
        chosen = [(s[0].text, s[0].worth) for s in each(_library.suggestion_at, result)]
        return [Suggestion(i, found[i].text, worth, found[i]) for i, worth in chosen]

    @property
    def types(self) -> list[str]:
        """Those that it can find: of its examples, names, rules or trained head."""
        return list(_copies.types(self._find(_library.tag, [], False)[1]))

    def _find(
        self,
        function: Callable[..., Any],
        texts: list[bytes],
        progress: ProgressSetting,
        *more: int,
    ) -> tuple[Results, Handle]:
        state = self._use()
        arguments = (state.handle, _arguments.strings(texts), len(texts), *more)

        def warn_once(message: str) -> None:
            # One that opens with a count is known by its cure.
            gist = message.rpartition(";")[2] if message[0].isdigit() else message
            if gist not in self._warned:
                self._warned.add(gist)
                warn(_lists.renamed(message, state.rule_files))

        try:
            with Watch(progress, warn_once) as watch:
                result = Handle(call(function, *arguments, *watch), _library.result_free)
        except Error as error:
            error.args = (_lists.renamed(str(error), state.rule_files),)
            raise
        return _copies.results(result, texts, state.rule_files), result

    # Examples

    def add(self, example: Any, spans: Iterable[Span] | None = None) -> int:
        """Adds a marked line, or a text with its (start, end, label) spans. Returns its id."""
        if isinstance(example, Mapping) and spans is None:
            return self.extend([example])[0]
        handle = self._use(to_change=True).handle
        if isinstance(example, str) and spans is None:
            return int(call(_library.add_marked, handle, _arguments.utf8(example, "the line")))
        pair = _corpus.as_pair(example if spans is None else (example, spans))
        with _arguments.noting_cuts() as cuts:
            marked = _arguments.example(*pair, cuts)
        return int(call(_library.add_example, handle, *marked))

    def extend(self, examples: Data) -> range:
        """Adds all the examples of a file or a list, or on an error none. Returns their ids."""
        state, count = self._use(to_change=True), ctypes.c_size_t()
        corpus = _corpus.read(examples, state.reading, "examples")
        first = call(_library.add_corpus, state.handle, corpus, count)
        return range(first, first + count.value)

    @property
    def examples(self) -> list[Example]:
        """A copy of its examples, in the order of their ids."""
        listing = Handle(call(_library.list_examples, self._use().handle), _library.examples_free)
        return [_copies.example(example[0]) for example in each(_library.example_at, listing)]

    def replace(self, id: int, text: str, spans: Iterable[Span]) -> None:
        """Gives an example another text and other spans."""
        with _arguments.noting_cuts() as cuts:
            new = (_arguments.whole(id, "the id"), *_arguments.example(text, spans, cuts))
        call(_library.replace_example, self._use(to_change=True).handle, *new)

    def remove(self, id: int) -> None:
        """Removes an example. Its id is never used again."""
        handle = self._use(to_change=True).handle
        call(_library.remove_example, handle, _arguments.whole(id, "the id"))

    def remove_type(self, label: str) -> None:
        """Takes every mark of that type off the examples, which stay."""
        handle = self._use(to_change=True).handle
        call(_library.remove_type, handle, _arguments.utf8(label, "the type"))

    def audit(self) -> Report:
        """Tags each example from all the others, to estimate F1 and to find wrong marks."""
        return _copies.report(call(_library.audit, self._use().handle))

    def set_rules(self, rules: Rules) -> None:
        """Replaces the rules by those of files, or by ("always" or "never", type, pattern)s."""
        with self._lock:
            state = self._use(to_change=True)
            state.set_rules(_lists.rules(rules, state.encoding))

    def set_gazetteer(self, gazetteer: Gazetteer) -> None:
        """Replaces the lists of names by those of files, or by a dict of names for each type."""
        with self._lock:
            state = self._use(to_change=True)
            state.set_gazetteer(_lists.gazetteer(gazetteer, state.encoding))

    # Saving

    def save(self, path: AnyPath) -> None:
        """Writes a bank: the examples, their encodings and the settings, but no rules or names."""
        state = self._use(to_change=True)  # it remembers the bank, to notice others' changes
        self._find(_library.tag, [], None)  # encodes the examples where Ctrl-C can stop that
        call(_library.tagger_save, state.handle, _arguments.path(path))
        if state.rules or state.gazetteer:
            warn("a bank holds no rules or gazetteer; give them to load(), or save to_bytes()")

    @classmethod
    def load(
        cls,
        path: AnyPath,
        *,
        model: Model | AnyPath | None = None,
        rules: Rules = None,
        gazetteer: Gazetteer = None,
        **settings: Any,
    ) -> Tagger:
        """A tagger from a bank, with the bank's model and settings where none are given."""
        tagger = cls.__new__(cls)
        tagger._start(_open(model, settings, path), rules, gazetteer)
        return tagger

    def to_bytes(self) -> bytes:
        """All of it but the model's weights, as JSON. This is what a pickle holds."""
        with self._lock:
            return self._pickled or self._use().to_bytes()

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        *,
        model: Model | AnyPath | None = None,
        device: str | None = None,
        precision: str | None = None,
        threads: int | None = None,
    ) -> Tagger:
        """A tagger from to_bytes(). The keywords replace what it was saved with."""
        machine = zip(_state.MACHINE_SETTINGS, (device, precision, threads))
        given = {key: value for key, value in machine if value is not None}
        _check_model(model, given)
        tagger = cls.__new__(cls)
        tagger._start(_state.from_bytes(data, model, **given))
        return tagger

    def __getstate__(self) -> bytes:
        return self.to_bytes()

    def __setstate__(self, data: bytes) -> None:
        # It opens at its first use. An error then fails the task, and here it would kill a worker.
        self._start(None)
        self._pickled = data

    def close(self) -> None:
        """Frees it, once the calls that other threads have begun are done."""
        with self._lock:
            self._state = self._pickled = None

    def __enter__(self) -> Tagger:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = self._state
        if not state:
            return f"<Tagger, {'not yet opened' if self._pickled else 'closed'}>"
        return f"<Tagger of {state.model!r} with {len(self.examples)} examples>"


def _check_model(model: object, settings: Mapping[str, Any]) -> None:
    if isinstance(model, Model) and settings:
        raise SettingError(f"`{min(settings)}` is a setting of the model; give it to Model()")


def _open(model: Model | AnyPath | None, settings: dict[str, Any], bank: AnyPath | None) -> State:
    of_model, reading = _arguments.take(settings, MODEL_SETTINGS), Reading.take(settings)
    _check_model(model, of_model)
    if not isinstance(model, Model):
        model = Model(model, bank=bank, **of_model)
    types, threshold = settings.get("types"), settings.get("threshold")
    if types is not None and not isinstance(types, str):
        names = [_arguments.utf8(name, "a type").decode() for name in types]
        if any("," in name for name in names):
            raise SettingError("types: a name has a comma; leave it out, or give an example of it")
        settings["types"] = ",".join(names) or None
    if isinstance(threshold, Mapping):
        settings["threshold"] = [x if t == "*" else f"{t}={x}" for t, x in threshold.items()]
    source = () if bank is None else (_library.tagger_load, _arguments.path(bank))
    return State.open(model, _arguments.pairs(settings), reading, *source)


def _encoded(texts: Iterable[str]) -> Iterator[bytes]:
    is_table = isinstance(texts, Mapping) or hasattr(texts, "iterrows")
    if is_table or texts is None or isinstance(texts, (str, bytes, float)):
        raise TypeError(f"the texts are one {type(texts).__name__}; give a list or a column of str")
    return (_arguments.utf8(text, f"texts[{i}]") for i, text in enumerate(texts))


def _batches(texts: Iterator[bytes], most: int) -> Iterator[list[bytes]]:
    """The texts before one that fails are still given, and the error comes after them."""
    batch, size = [], 0
    try:
        for text in texts:
            batch.append(text)
            size += len(text)
            if len(batch) == most or size >= _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    except Exception:
        if batch:
            yield batch
        raise
    if batch:
        yield batch
