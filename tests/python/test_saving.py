"""Banks, bytes and pickles."""

import copy
import json
import pickle
import shutil
from pathlib import Path

import pytest
from conftest import EPISODE, TEXTS, TINY, command, spans

import exner


def same(a, b):
    """Entities are equal in every bit of their scores, and in their explanations."""
    assert a.tag(TEXTS).rows() and a.tag(TEXTS) == b.tag(TEXTS)
    assert [found.matches for found in a.tag(TEXTS)] == [found.matches for found in b.tag(TEXTS)]
    assert a.examples == b.examples and a.types == b.types


def test_a_bank_is_the_commands(tmp_path):
    bank = tmp_path / "mine.bank"
    tagger = exner.Tagger(EPISODE, model=TINY, scorer="hard", top_k=2)
    tagger.save(bank)
    loaded = exner.Tagger.load(bank)
    same(loaded, tagger)
    [record] = command("tag", "--bank", bank, stdin=TEXTS[0])
    assert [
        tuple(e[key] for key in ("start", "end", "label")) for e in record["entities"]
    ] == spans(tagger.tag(TEXTS[0]))
    with pytest.warns(exner.ExnerWarning, match="a bank holds no rules"):
        exner.Tagger.load(bank, rules=[("never", "*", "Bo")]).save(tmp_path / "other.bank")
    pickled = pickle.dumps(loaded)
    bank.unlink()
    same(pickle.loads(pickled), tagger)


def test_a_pickle_has_everything_and_needs_no_file(model, tmp_path):
    files = {"rules": "tests/fixtures/rules.tsv", "gazetteer": "tests/fixtures/gazetteer.tsv"}
    files = {key: shutil.copy(path, tmp_path) for key, path in files.items()}
    tagger = exner.Tagger(EPISODE, model=model, explain=True, threshold={"x": 0.9}, **files)
    tagger.extend([{"tokens": ["to", "U.S.", "Oslo's"], "tags": ["O", "B-where", "B-x"]}, "no"])
    tagger.remove(2)
    tagger.remove(9)
    tagger.remove_type("x")
    shutil.rmtree(tmp_path)
    twin = pickle.loads(pickle.dumps(tagger))
    same(twin, tagger)
    assert twin.add("hi [Bo](who)") == tagger.add("hi [Bo](who)") == 10
    same(twin, tagger)


def test_copies_change_apart(tagger):
    first, second = copy.copy(tagger), copy.deepcopy(tagger)
    same(first, second)
    first.remove(1)
    first.set_rules([("always", "x", "Bo")])
    same(second, tagger)
    same(copy.copy(tagger), tagger)
    same(copy.copy(first), first)
    assert len(first.examples) == 6


def test_a_pickle_changes_only_with_its_tagger(tagger, model):
    """`datasets` and Dask name their cached results by it."""
    before = pickle.dumps(tagger)
    tagger.tag(TEXTS)
    assert before == pickle.dumps(tagger) == pickle.dumps(exner.Tagger(EPISODE, model=model))
    tagger.add("hi [Bo](who)")
    assert before != pickle.dumps(tagger)


def test_models_results_and_empty_taggers_pickle(tagger, model):
    assert pickle.loads(pickle.dumps(exner.Tagger(model=model))).add("hi [Bo](who)") == 1
    same(exner.Tagger(EPISODE, model=pickle.loads(pickle.dumps(model))), tagger)
    results = pickle.loads(pickle.dumps(tagger.tag(TEXTS)))
    assert results == tagger.tag(TEXTS) and results[1].text == TEXTS[1]


def test_a_model_that_has_gone_or_changed_is_told_of_at_first_use(tmp_path):
    checkpoint = shutil.copy("tests/fixtures/release1/fit.h5", tmp_path / "model.h5")
    tagger = exner.Tagger(EPISODE, model=checkpoint, layer=1)
    twin = pickle.loads(pickle.dumps(tagger))
    checkpoint.rename(tmp_path / "moved.h5")
    with pytest.raises(exner.Error, match="model.h5"):
        twin.tag("Ana")
    same(exner.Tagger.from_bytes(tagger.to_bytes(), model=tmp_path / "moved.h5"), tagger)
    shutil.copy("tests/fixtures/release1/span.h5", checkpoint)
    with pytest.warns(exner.ExnerWarning, match="saved with another model"):
        twin.tag("Ana")


def test_format_1_opens(model):
    saved = exner.Tagger.from_bytes(Path("tests/fixtures/tagger1.json").read_bytes())
    assert [example.id for example in saved.examples] == [1, 3, 4, 5, 6, 7]
    found = saved.tag("Ana met Bo about T-42")
    assert spans(found) == [(0, 3, "who"), (8, 10, "who"), (17, 21, "ticket")]
    assert found[0].examples and spans(found.matches) == [(0, 3, "name")]


def test_damage_is_an_error(tagger):
    data = tagger.to_bytes()
    saved = json.loads(data)
    for bad in (
        data[:-1],
        b"",
        b"[]",
        b"\xff",
        data.replace(b'"words":[[0,3]', b'"words":[[0,300]'),
    ):
        with pytest.raises(exner.ModelError, match="damaged"):
            exner.Tagger.from_bytes(bad)
    for key in saved:
        with pytest.raises(exner.ModelError):
            exner.Tagger.from_bytes(json.dumps({**saved, key: [[7]]}).encode())
    with pytest.raises(exner.ModelError, match="upgrade exner"):
        exner.Tagger.from_bytes(json.dumps({**saved, "format_version": 2}).encode())
