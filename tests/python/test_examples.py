"""Examples in each form that Python has them in, and changes to them."""

import io
import json
from pathlib import Path

import datasets
import numpy
import pandas
import pytest
import spacy
from conftest import EPISODE, TEXTS, TINY, command, spans

import exner

TEXT, SPANS = "🍕 Zoë in New Rome", [(2, 5, "who"), (9, 17, "where")]
DICTS = [dict(zip(("start", "end", "label"), span)) for span in SPANS]
WORDS, NAMES, NUMBERS = TEXT.split(), ["O", "B-who", "B-where", "I-where"], [0, 1, 0, 2, 3]
TAGS = [NAMES[number] for number in NUMBERS]


def dataset(row, **features):
    return datasets.Dataset.from_list([row], datasets.Features(features))


STRING, NUMBER = datasets.Value("string"), datasets.Value("int64")
FORMS = {
    "marked": ["🍕 [Zoë](who) in [New Rome](where)", ""],
    "pair": [(TEXT, SPANS)],
    "generator": (pair for pair in [[TEXT, DICTS]]),
    "spacy": [(TEXT, {"entities": SPANS})],
    "offsets": [{"text": TEXT, "entities": DICTS, "when": Path(), "weight": float("nan")}],
    "set": [{"text": TEXT, "entities": set(SPANS)}],
    "spacy's spans": [(TEXT, [spacy.blank("en")(TEXT).char_span(*span) for span in SPANS])],
    "tags": [{"tokens": WORDS, "ner_tags": TAGS}],
    "columns": {"tokens": [WORDS], "ner_tags": [TAGS]},
    "frame": pandas.DataFrame({"tokens": [numpy.array(WORDS)], "tags": [TAGS], "x": [None]}),
    "dataset": dataset(
        {"tokens": WORDS, "pos_tags": [0] * 5, "ner_tags": NUMBERS},
        tokens=datasets.List(STRING),
        pos_tags=datasets.List(datasets.ClassLabel(names=["NOUN"])),
        ner_tags=datasets.List(datasets.ClassLabel(names=NAMES)),
    ),
    "dataset of spans": dataset(
        {"text": TEXT, "spans": [{**span, "label": i} for i, span in enumerate(DICTS)]},
        text=STRING,
        spans=datasets.List(
            {"start": NUMBER, "end": NUMBER, "label": datasets.ClassLabel(names=["who", "where"])}
        ),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_alike(model, form):
    [example] = exner.Tagger(FORMS[form], model=model).examples
    assert (example.id, example.text, spans(example.entities)) == (1, TEXT, SPANS)
    assert [mark.text for mark in example.entities] == ["Zoë", "New Rome"]


def test_numbered_tags_need_their_names(model, tmp_path, monkeypatch):
    rows = [{"tokens": WORDS, "ner_tags": numpy.array(NUMBERS)}]
    assert spans(exner.Tagger(rows, model=model, tag_names=NAMES).examples[0].entities) == SPANS
    (tmp_path / "label.json").write_text(json.dumps({name: i for i, name in enumerate(NAMES)}))
    monkeypatch.chdir(tmp_path)
    with pytest.raises(exner.InputError, match="tag 0 has no name; give tag_names"):
        exner.Tagger(rows, model=model)


def test_a_tagger_takes_its_own_examples_and_results(tagger, model):
    assert exner.Tagger(tagger.examples, model=model).tag(TEXTS) == tagger.tag(TEXTS)
    assert exner.Tagger([Path(EPISODE)], model=model).examples == tagger.examples
    found = tagger.tag(TEXTS[1])
    tagger.extend([found, {"text": found.text, "entities": found}])
    assert found and [spans(e.entities) for e in tagger.examples[-2:]] == [spans(found)] * 2


def test_changes_are_seen_and_can_be_undone(tagger):
    before = tagger.tag(TEXTS)
    added = [tagger.add("hi [Zoë](bird)"), tagger.add(TEXT, SPANS), tagger.add((TEXT, DICTS))]
    assert added + [tagger.add({"text": TEXT, "entities": DICTS})] == [8, 9, 10, 11]
    assert tagger.tag(TEXTS) != before and tagger.types == ["who", "where", "when", "bird"]
    tagger.replace(9, TEXT, [(0, 1, "food")])
    assert tagger.examples[8].entities == (exner.Mark(0, 1, "🍕", "food"),)
    tagger.remove_type("bird")
    assert "bird" not in tagger.types
    for id in range(8, 12):
        tagger.remove(id)
    assert tagger.tag(TEXTS) == before


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (
            (TEXT, [(9, 18, "x")]),
            exner.InputError,
            r"examples\[1\]: 9-18 is no part of a text of 17",
        ),
        ((TEXT, [(-3, 17, "x")]), exner.InputError, "-3-17 is no part"),
        ((TEXT, [(2, 8, "x"), (6, 12, "y")]), exner.InputError, r"\[1\]: two marks overlap"),
        ((TEXT, [(2, 5)]), TypeError, r"\(2, 5\) is no span"),
        (7, TypeError, "7 is no example"),
        ({"tokens": WORDS, "tags": ["O"]}, exner.InputError, "corpus:2: .* 5 tokens but 1 tags"),
    ],
)
def test_one_bad_example_adds_none(tagger, bad, error, words):
    with pytest.raises(error, match=words):
        tagger.extend(["hi [Bo](who)", bad])
    assert len(tagger.examples) == 7


@pytest.mark.parametrize(
    ("slip", "cure"),
    [
        ("hi [Bo](who)", "put marked lines in a list"),
        ([EPISODE, "typo.txt"], r"give Path\("),
        (io.StringIO("to O"), "give its path"),
        (datasets.DatasetDict(train=FORMS["dataset"]), "give one split"),
    ],
)
def test_a_slip_is_not_read_as_something_else(model, slip, cure):
    with pytest.raises((exner.InputError, TypeError), match=cure):
        exner.Tagger(slip, model=model)


def test_what_is_read_by_a_rule_is_a_warning_at_the_callers_line(model):
    overlapping = [{"text": TEXT, "entities": [[9, 17, "where"], [13, 17, "city"]]}]
    with pytest.warns(exner.ExnerWarning, match="dropped because they overlap") as caught:
        exner.Tagger(overlapping, model=model)
    assert caught[0].filename == __file__
    with pytest.warns(exner.ExnerWarning, match="inside a word: 2, first 'Osl'"):
        exner.Tagger([("to Oslo", [(3, 6, "city")])] * 2, model=model)


def test_advice_is_given_once(tagger, model):
    with pytest.warns(exner.ExnerWarning, match="unknown to .* `model=multilingual`") as caught:
        tagger.tag("ሰላም ለዓለም እንኳን")
        tagger.tag("ሰላም ለዓለም እንኳን in Oslo")
    assert len(caught) == 1
    with pytest.warns(exner.ExnerWarning, match="no word outside a mark"):
        exner.Tagger(["[Ana](who)"], model=model).tag("Ana")
    with pytest.warns(exner.ExnerWarning, match="no example has a mark"):
        exner.Tagger(["Ana"], model=model).tag("Ana")
    with pytest.warns(exner.ExnerWarning, match="0 entities were found in 300 words"):
        exner.Tagger(EPISODE, model=model, threshold=1).tag("it rained . " * 100)
    rules = [("never", "Who", "Bo"), ("never", "what", "Bo")]
    with pytest.warns(exner.ExnerWarning) as caught:
        exner.Tagger(EPISODE, model=model, rules=rules).tag("Ana")
    assert [str(warning.message)[:9] for warning in caught] == ["rules:1: ", "rules:2: "]


def test_an_audit_is_the_commands(tagger):
    tagger.add("🍕 hi [Zoe](where) !")
    report = tagger.audit()
    marked = Path(EPISODE).read_text() + "🍕 hi [Zoe](where) !\n"
    [record] = command("audit", "--model", TINY, "--examples", "-", stdin=marked)
    assert report.f1 == pytest.approx(record["f1"], abs=0.006) and report.gold == 12
    assert set(report.types) == {"who", "where", "when"}
    [suspect] = [suspect for suspect in report.suspects if suspect.example.id == 8]
    assert suspect.marked == exner.Mark(5, 8, "Zoe", "where") and suspect.suggested.label == "who"
