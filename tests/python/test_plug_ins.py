"""The spaCy component and the Presidio recognizer, in the real libraries."""

import pickle
import shutil

import pytest
import spacy
from conftest import EPISODE, TEXTS, TINY, run_python, spans
from presidio_analyzer import AnalyzerEngine, RecognizerRegistry
from presidio_analyzer.nlp_engine import SpacyNlpEngine
from spacy.training import Example

import exner
from exner.presidio import ExnerRecognizer


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("exner", config={"examples": EPISODE, "model": TINY, **config})
    return nlp


def ents(found):
    return [(span.start_char, span.end_char, span.label_) for span in found]


def test_entities_and_scores_are_the_taggers(tagger):
    nlp = pipeline()
    docs = [nlp(text) for text in TEXTS]
    assert docs[1].ents and [ents(doc.ents) for doc in docs] == list(map(spans, tagger.tag(TEXTS)))
    for more in ({"batch_size": 3}, {"n_process": 2, "batch_size": 1}):
        piped = list(nlp.pipe(TEXTS, **more))
        assert [ents(doc.ents) for doc in piped] == [ents(doc.ents) for doc in docs]
        assert [e._.exner_score for e in piped[0].ents] == [e.score for e in tagger.tag(TEXTS[0])]
    assert nlp.pipe_labels["exner"] == ["who", "where", "when"]


def test_spacys_error_handler_and_evaluation():
    nlp, bad = pipeline(settings={"threshold": 0.5}), []
    nlp.set_error_handler(lambda name, component, docs, error: bad.extend(docs))
    assert [doc.text for doc in nlp.pipe(["a", "b\0", "c"])] == ["a", "c"]
    assert [doc.text for doc in bad] == ["b\0"]
    gold = Example.from_dict(nlp.make_doc("hi Zoe"), {"entities": [(3, 6, "who")]})
    assert nlp.evaluate([gold])["ents_f"] == 1
    assert pipeline(settings={"threshold": 1}).evaluate([gold])["ents_f"] == 0


def test_a_saved_pipeline_keeps_its_taggers_model(tmp_path):
    nlp = pipeline()
    checkpoint = shutil.copy("tests/fixtures/release1/fit.h5", tmp_path)
    nlp.get_pipe("exner").tagger = exner.Tagger(EPISODE, model=checkpoint)
    nlp.to_disk(tmp_path / "saved")
    assert "fit.h5" in repr(spacy.load(tmp_path / "saved").get_pipe("exner").tagger)
    moved = {"components.exner.settings.model": shutil.move(checkpoint, f"{tmp_path}/moved.h5")}
    assert "moved.h5" in repr(spacy.load(tmp_path / "saved", config=moved).get_pipe("exner").tagger)


def test_entities_inside_a_token():
    config = {"threshold": 1, "rules": [["always", "a", "ab"], ["always", "b", "cd"]]}
    assert ents(pipeline(**config)("x abcd").ents) == [(2, 6, "a")]
    assert ents(pipeline(**config, alignment_mode="strict")("x abcd").ents) == []
    doc = pipeline(**config, spans_key="sc")("x abcd")
    assert ents(doc.spans["sc"]) == [(2, 6, "a"), (2, 6, "b")] and not doc.ents


@pytest.mark.parametrize(("overwrite", "first"), [(True, (0, 3, "a")), (False, (0, 7, "OLD"))])
def test_earlier_entities_stay_unless_they_overlap(overwrite, first):
    nlp = pipeline(threshold=1, rules=[["always", "a", "Ana"]], overwrite=overwrite)
    patterns = [{"label": "OLD", "pattern": pattern} for pattern in ("Ana met", "Bo")]
    nlp.add_pipe("entity_ruler", first=True).add_patterns(patterns)
    assert ents(nlp("Ana met Bo").ents) == [first, (8, 10, "OLD")]


def test_a_saved_pipeline_needs_no_file_and_no_import(tmp_path):
    examples = shutil.copy(EPISODE, tmp_path)
    nlp = pipeline(examples=examples, rules=[["always", "ticket", r"T-\d+"]])
    nlp.get_pipe("exner").tagger.add("hi [Zoë](bird)")
    text = "hi Zoë , about T-42"
    expected = ents(nlp(text).ents)
    assert {"bird", "ticket"} <= {label for *_, label in expected}
    nlp.to_disk(tmp_path / "saved")
    shutil.move(examples, tmp_path / "gone")
    code = """if True:
        import sys, spacy
        doc = spacy.load("saved")(sys.argv[1])
        print([(span.start_char, span.end_char, span.label_) for span in doc.ents])"""
    assert run_python(code, text, cwd=tmp_path) == f"{expected}\n"
    assert ents(pipeline(examples=None).from_bytes(nlp.to_bytes())(text).ents) == expected
    assert ents(pickle.loads(pickle.dumps(nlp))(text).ents) == expected

    (tmp_path / "saved/exner/tagger.json").write_text("{")
    with pytest.raises(exner.ModelError, match="tagger.json: not a saved tagger"):
        spacy.load(tmp_path / "saved")


def test_presidio_finds_the_taggers_types_as_they_change(tagger, tmp_path):
    spacy.blank("en").to_disk(tmp_path)
    analyzer = AnalyzerEngine(
        RecognizerRegistry([ExnerRecognizer(tagger, names={"who": "PERSON"})]),
        SpacyNlpEngine([{"lang_code": "en", "model_name": str(tmp_path)}]),
    )

    def analyze(**more):
        results = analyzer.analyze(TEXTS[1], "en", **more)
        return sorted((r.start, r.end, r.entity_type, r.score) for r in results)

    def expected():
        found = tagger.tag(TEXTS[1])
        return [(e.start, e.end, e.label.replace("who", "PERSON"), e.score) for e in found]

    assert sorted(analyzer.get_supported_entities()) == ["PERSON", "when", "where"]
    assert analyze() == expected() and len({kind for _, _, kind, _ in expected()}) > 1
    assert analyze(entities=["when"]) == [row for row in expected() if row[2] == "when"] != []
    tagger.set_rules([("always", "FOOD", "🍕+")])
    assert analyze() == expected() and analyze()[0] == (0, 2, "FOOD", 1.0)
    [food] = analyzer.analyze(TEXTS[1], "en", ["FOOD"], return_decision_process=True)
    assert "the rule 🍕+" in food.analysis_explanation.textual_explanation
