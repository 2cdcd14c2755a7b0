"""Each fault is an exception of its kind, and never a crash or a silent cut."""

import ctypes
import gc
import pickle
import re
import subprocess
from pathlib import Path

import pandas
import pytest
from conftest import EPISODE, TEXTS, TINY

import exner
from exner import _calls, _library

TAKERS = {
    "tag": lambda tagger, text: tagger.tag(text),
    "list": lambda tagger, text: tagger.tag(["fine", text]),
    "stream": lambda tagger, text: list(tagger.stream([text])),
    "suggest": lambda tagger, text: tagger.suggest([text]),
    "marked": lambda tagger, text: tagger.add(f"[Bo](who) {text}"),
    "text": lambda tagger, text: tagger.add(text, []),
    "label": lambda tagger, text: tagger.add("Bo", [(0, 2, text)]),
    "row": lambda tagger, text: tagger.add({"text": text, "entities": []}),
    "token": lambda tagger, text: tagger.add({"tokens": [text], "tags": ["O"]}),
    "replace": lambda tagger, text: tagger.replace(1, text, []),
    "remove_type": lambda tagger, text: tagger.remove_type(text),
    "rule": lambda tagger, text: tagger.set_rules([("always", "x", text)]),
    "name": lambda tagger, text: tagger.set_gazetteer({"x": [text]}),
    "evaluate": lambda tagger, text: exner.evaluate(tagger, [(text, [(0, 3, "who")])]),
    "types": lambda tagger, text: exner.Tagger(model=TINY, types=[text]),
}


@pytest.mark.parametrize("taker", TAKERS)
@pytest.mark.parametrize(
    "text", ["who\0b", "who\udc80", "who" + chr(0xD83C) + chr(0xDF55)], ids=ascii
)
def test_a_nul_or_a_lone_surrogate_is_refused(tagger, taker, text):
    before = tagger.examples
    with pytest.raises(exner.InputError, match="NUL|u0000|surrogate"):
        TAKERS[taker](tagger, text)
    assert tagger.examples == before


@pytest.mark.parametrize("bad", ["\0b", "\ud83d"], ids=ascii)
def test_so_is_one_in_a_path_or_a_setting(tagger, tmp_path, bad):
    for attempt in (
        lambda: exner.Model(TINY + bad),
        lambda: exner.Model(TINY, device="cpu" + bad),
        lambda: tagger.extend(EPISODE + bad),
        lambda: tagger.set_rules(EPISODE + bad),
        lambda: tagger.save(f"{tmp_path}/a{bad}"),
        lambda: exner.train(EPISODE, out=f"{tmp_path}/a{bad}"),
    ):
        with pytest.raises(exner.SettingError, match="NUL|surrogate"):
            attempt()
    assert not list(tmp_path.iterdir())


def test_a_closed_tagger_refuses_everything(tagger, tmp_path):
    found, stream = tagger.tag(TEXTS[0]), tagger.stream(TEXTS, batch_size=1)
    assert next(stream) == found
    with tagger:
        pass
    tagger.close()
    for attempt in (
        *(lambda name=name: TAKERS[name](tagger, "who") for name in TAKERS if name != "types"),
        lambda: next(stream),
        lambda: tagger.examples,
        lambda: tagger.types,
        lambda: tagger.remove(1),
        lambda: tagger.save(tmp_path / "a"),
        lambda: pickle.dumps(tagger),
        tagger.audit,
    ):
        with pytest.raises(exner.ClosedError):
            attempt()
    assert found[0].text == "Ana" and "closed" in repr(tagger)


def test_a_tagger_outlasts_its_closed_model_and_is_freed_before_it():
    with exner.Model(TINY) as model:
        tagger = exner.Tagger(EPISODE, model=model)
    assert tagger.tag(TEXTS[0])
    with pytest.raises(exner.ClosedError):
        exner.Tagger(model=model)

    freed = []
    parent = _calls.Handle(1, freed.append)
    cycle = [parent, _calls.Handle(2, freed.append, parent)]
    cycle.append(cycle)
    del parent, cycle
    gc.collect()
    assert freed == [2, 1]


@pytest.mark.parametrize(
    ("attempt", "error", "words"),
    [
        (lambda t: t.remove(99), exner.NotFoundError, "no example has the id 99"),
        (lambda t: t.remove(2**64 + 1), exner.SettingError, "whole number"),
        (lambda t: t.suggest(TEXTS, -1), exner.SettingError, "count is -1"),
        (lambda t: t.stream(TEXTS, 0), exner.SettingError, "batch_size"),
        (lambda t: t.extend("no.txt"), exner.FileError, "no.txt: cannot open"),
        (lambda t: t.set_rules("no.tsv"), exner.FileError, "no.tsv: cannot open"),
        (lambda t: t.set_rules(EPISODE), exner.InputError, f"^{EPISODE}:1: "),
        (lambda t: t.set_rules([("always", "x", "a ")]), exner.InputError, "space at its end"),
        (lambda t: t.set_gazetteer({"x": ["a\nb"]}), exner.InputError, "line break"),
        (lambda t: t.set_gazetteer({"x": "Halo"}), TypeError, "list of names"),
        (lambda t: t.tag("a" * (2**26 + 1)), exner.InputError, "longer than 64 MiB"),
        (lambda t: t.tag(["a", None]), TypeError, r"texts\[1\] is of type NoneType"),
        (lambda t: t.tag(float("nan")), TypeError, "one float"),
        (lambda t: t.set_rules(("always", "x", "a")), TypeError, "put it in a list"),
        (lambda t: exner.train(EPISODE, out="x", gazetteer={}), TypeError, "gazetteer is a dict"),
        (lambda t: t.tag(b"Ana"), TypeError, "one bytes"),
        (lambda t: t.tag(pandas.DataFrame({"a": ["b"]})), TypeError, "a column"),
        (lambda t: exner.Tagger.load(EPISODE), exner.ModelError, r"text to Tagger\(\)"),
        (lambda t: exner.Tagger(model=TINY, top_k=0), exner.SettingError, "top-k: '0'"),
        (lambda t: exner.Tagger(model=TINY, treshold=1), exner.SettingError, "treshold.*spelling"),
        (lambda t: exner.Tagger(model=TINY, types=["a,b"]), exner.SettingError, "comma"),
        (lambda t: exner.Tagger(model=exner.Model(TINY), layer=1), exner.SettingError, "Model"),
    ],
)
def test_each_fault_has_its_kind(tagger, attempt, error, words):
    with pytest.raises(error, match=words) as caught:
        attempt(tagger)
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_the_binding_has_the_headers_kinds_and_layouts(tmp_path):
    kinds = re.findall(r"^    EXNER_ERROR_(\w+)", Path("include/exner.h").read_text(), re.M)
    ours = [kind.__name__.upper().removeprefix("OUTOF") for kind in _calls._KINDS[1:]]
    assert ours == [kind.replace("_", "") + "ERROR" for kind in kinds]

    checks = ["#include <exner.h>"]
    for name, struct in vars(_library).items():
        if isinstance(struct, type) and ctypes.Structure in struct.__bases__:
            c_name = "exner_" + name.lower().replace("message", "error")
            for member, _ in struct._fields_:
                field = getattr(struct, member)
                checks.append(
                    f"_Static_assert(offsetof({c_name}, {member}) == {field.offset}"
                    f' && sizeof(({c_name} *)0)->{member} == {field.size}, "");'
                )
    assert len(checks) > 30
    compiler = ["cc", "-fsyntax-only", "-Iinclude", "-xc", "-"]
    subprocess.run(compiler, input="\n".join(checks), text=True, check=True)
