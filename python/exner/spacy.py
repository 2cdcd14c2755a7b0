"""The spaCy component "exner", which spaCy finds by its entry point."""

# spaCy validates a config by these annotations, which it must therefore be able to evaluate.
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Optional, Union

from spacy.language import Language
from spacy.scorer import Scorer, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import raise_error

from . import _state
from ._calls import place
from .errors import FileError, InputError, SettingError
from .results import Entities
from .tagger import Tagger

_FILE = "tagger.json"
_ALIGNMENTS = ("expand", "contract", "strict")


class Component:
    """Puts a tagger's entities in doc.ents or doc.spans, each with its span._.exner_score."""

    def __init__(
        self,
        name: str,
        arguments: dict[str, Any],
        settings: dict[str, Any],
        spans_key: Optional[str],
        overwrite: bool,
        alignment_mode: str,
    ) -> None:
        if alignment_mode not in _ALIGNMENTS:
            raise SettingError(f"alignment_mode is {alignment_mode!r}; give one of {_ALIGNMENTS}")
        self.name, self.arguments, self.settings = name, arguments, settings
        self._on_error: Callable[..., Any] = raise_error
        self.spans_key, self.overwrite, self.alignment_mode = spans_key, overwrite, alignment_mode
        self._tagger: Optional[Tagger] = None

    @property
    def tagger(self) -> Tagger:
        """It is made at its first use, since a saved pipeline does not need its config's files."""
        if self._tagger is None:
            self._tagger = Tagger(**{**self.arguments, **self.settings})
        return self._tagger

    @tagger.setter
    def tagger(self, tagger: Tagger) -> None:
        self._tagger = tagger

    @property
    def labels(self) -> tuple[str, ...]:
        # spaCy asks for these while it loads a pipeline, before it has called from_disk().
        return tuple(self._tagger.types) if self._tagger else ()

    def __call__(self, doc: Doc) -> Doc:
        return self._annotate(doc, self.tagger.tag(doc.text))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        rest = iter(docs)
        while batch := list(islice(rest, batch_size)):
            tagger = self.tagger
            try:
                results = tagger.tag([doc.text for doc in batch])
            except InputError:
                results = None
            yield from map(self._annotate, batch, results) if results else self._one_by_one(batch)

    def _one_by_one(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        """So that the pipeline's error handler gets the bad text alone."""
        for doc in docs:
            try:
                yield self(doc)
            except InputError as error:
                self._on_error(self.name, self, [doc], error)

    def get_error_handler(self) -> Callable[..., Any]:
        return self._on_error

    def set_error_handler(self, handler: Callable[..., Any]) -> None:
        self._on_error = handler

    def score(self, examples: Iterable[Example], **_: Any) -> dict[str, Any]:
        """For nlp.evaluate()."""
        key = self.spans_key
        if key is None:
            return get_ner_prf(examples)
        return Scorer.score_spans(
            examples, f"spans_{key}", getter=lambda doc, _: doc.spans.get(key, [])
        )

    def _annotate(self, doc: Doc, found: Entities) -> Doc:
        # Of two entities that come to share a token, doc.ents can hold only the likelier.
        ours = []
        for entity in sorted(found, key=lambda entity: -entity.score):
            span = doc.char_span(
                entity.start, entity.end, entity.label, alignment_mode=self.alignment_mode
            )
            if span:
                ours.append((span, entity.score))
        spans = [span for span, _ in ours]
        if self.spans_key is None:
            doc.ents = _apart([*spans, *doc.ents] if self.overwrite else [*doc.ents, *spans])
        else:
            doc.spans[self.spans_key] = sorted(spans, key=lambda span: span.start)
        for span, score in reversed(ours):
            span._.exner_score = score
        return doc

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        return self.tagger.to_bytes()

    def from_bytes(self, data: bytes, *, exclude: Iterable[str] = ()) -> "Component":
        keys = ("model", *_state.MACHINE_SETTINGS)
        self._tagger = Tagger.from_bytes(data, **{key: self.settings.get(key) for key in keys})
        return self

    def to_disk(self, path: Union[str, Path], *, exclude: Iterable[str] = ()) -> None:
        data = self.to_bytes()
        Path(path).mkdir(parents=True, exist_ok=True)
        Path(path, _FILE).write_bytes(data)

    def from_disk(self, path: Union[str, Path], *, exclude: Iterable[str] = ()) -> "Component":
        file = Path(path, _FILE)
        if not file.is_file():
            raise FileError(f"{file}: no such file; save the pipeline again")
        with place(str(file)):
            return self.from_bytes(file.read_bytes())


def _apart(spans: Iterable[Span]) -> list[Span]:
    """Those that overlap no earlier one."""
    kept, taken = [], set[int]()
    for span in spans:
        if taken.isdisjoint(range(span.start, span.end)):
            taken.update(range(span.start, span.end))
            kept.append(span)
    return kept


Span.set_extension("exner_score", default=None, force=True)


@Language.factory(
    "exner",
    assigns=["doc.ents", "doc.spans", "token.ent_iob", "token.ent_type"],
    default_config={
        "examples": None,
        "model": None,
        "types": None,
        "rules": None,
        "gazetteer": None,
        "threshold": None,
        "settings": {},
        "spans_key": None,
        "overwrite": True,
        "alignment_mode": "expand",
    },
)
def make_component(
    nlp: Language,
    name: str,
    examples: Any,
    model: Optional[str],
    types: Any,
    rules: Any,
    gazetteer: Any,
    threshold: Any,
    settings: dict[str, Any],
    spans_key: Optional[str],
    overwrite: bool,
    alignment_mode: str,
) -> Component:
    """The first six settings are a Tagger's, and `settings` holds its other keywords."""
    arguments = dict(examples=examples, model=model, types=types, rules=rules, gazetteer=gazetteer)
    arguments.update(threshold=threshold)
    return Component(name, arguments, settings, spans_key, overwrite, alignment_mode)
