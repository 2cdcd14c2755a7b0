"""A recognizer for Presidio's analyzer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from presidio_analyzer import AnalysisExplanation, EntityRecognizer, RecognizerResult

from . import __version__
from ._calls import warn
from .tagger import Tagger


class ExnerRecognizer(EntityRecognizer):
    """Finds a tagger's types, those that it is given later too.

    `names` has Presidio's name for any of them, as {"person": "PERSON"}. The others keep their own.
    """

    name: str

    def __init__(
        self,
        tagger: Tagger,
        *,
        names: Mapping[str, str] | None = None,
        supported_language: str = "en",
        name: str | None = None,
        context: list[str] | None = None,
    ) -> None:
        self.tagger, self.names = tagger, dict(names or {})
        if unknown := self.names.keys() - tagger.types:
            warn(f"names: the tagger has no type {min(unknown)!r}; give one of {tagger.types}")
        super().__init__([], name or type(self).__name__, supported_language, __version__, context)

    @property
    def supported_entities(self) -> list[str]:
        return list(dict.fromkeys(self.names.get(label, label) for label in self.tagger.types))

    @supported_entities.setter
    def supported_entities(self, entities: list[str]) -> None:
        if entities:
            raise AttributeError("these follow the tagger; give `entities` to analyze()")

    def load(self) -> None:
        """Presidio calls this first. The tagger is loaded already."""

    def analyze(
        self, text: str, entities: list[str] | None = None, nlp_artifacts: Any = None
    ) -> list[RecognizerResult]:
        results = []
        for entity in self.tagger.tag(text):
            kind = self.names.get(entity.label, entity.label)
            if entities and kind not in entities:
                continue
            cause = f"the rule {entity.rule.pattern}" if entity.rule else "exner's model"
            explanation = AnalysisExplanation(
                self.name, entity.score, textual_explanation=f"Found as {entity.label} by {cause}"
            )
            results.append(
                RecognizerResult(kind, entity.start, entity.end, entity.score, explanation)
            )
        return results
