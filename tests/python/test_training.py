"""exner.train, exner.evaluate, their progress, and Ctrl-C."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import datasets
import pytest
from conftest import EPISODE, NEWS, TEXTS, TINY, command

import exner

pytestmark = pytest.mark.filterwarnings("ignore::exner.ExnerWarning")
RECIPE = {"model": TINY, "steps": 6, "ways": 3, "threads": 1}


def losses(folder):
    records = map(json.loads, Path(folder, "log.jsonl").read_text().splitlines())
    return [record["loss"] for record in records if "loss" in record]


@pytest.fixture(scope="module")
def news(model):
    examples = exner.Tagger(NEWS, model=model).examples
    return [{"text": e.text, "entities": [vars(mark) for mark in e.entities]} for e in examples]


def test_a_file_and_a_dataset_train_as_the_command_does(news, tmp_path):
    flags = [word for key, value in RECIPE.items() for word in (f"--{key}", value)]
    command("train", "--train", NEWS, "--out", tmp_path / "command", *flags)
    seen = []
    checkpoint = exner.train(NEWS, out=tmp_path / "file", progress=seen.append, **RECIPE)
    exner.train(datasets.Dataset.from_list(news), out=tmp_path / "rows", **RECIPE)
    assert losses(tmp_path / "file") == losses(tmp_path / "rows") == losses(tmp_path / "command")
    steps = [progress for progress in seen if progress.task == "training"]
    assert [(step.done, step.total) for step in steps] == [(i + 1, 6) for i in range(6)]
    assert [step.loss for step in steps] == pytest.approx(losses(tmp_path / "file"))
    assert checkpoint == tmp_path / "file/last.h5"
    assert exner.Tagger(EPISODE, model=checkpoint).tag(TEXTS[0])


def test_a_recipe_with_dev_data_gives_the_best_checkpoint(news, tmp_path, capsys):
    more = {"config": exner.CONFIGS / "fit-small.ini", "layer": 1, "min_mentions": 1}
    more.update(RECIPE, long_sentences="split", dev_shots=2, progress=True)
    assert exner.train(news[:40], NEWS, dev=news, out=tmp_path, **more) == tmp_path / "best.h5"
    assert "freeze-words = true" in (tmp_path / "config.ini").read_text()
    assert "\rtraining 6/6, loss " in (shown := capsys.readouterr().err) and "dev F1" in shown


@pytest.mark.parametrize("error", [exner.CancelledError, ZeroDivisionError])
def test_a_cancelled_run_resumes(news, tmp_path, error):
    def stop(progress):
        if progress.task == "training" and progress.done == 2:
            return 1 / 0 if error is ZeroDivisionError else False

    with pytest.raises(error):
        exner.train(news, out=tmp_path / "cut", progress=stop, **RECIPE)
    assert len(losses(tmp_path / "cut")) == 3
    exner.train(news, out=tmp_path / "cut", resume=True, **RECIPE)
    exner.train(news, out=tmp_path / "whole", **RECIPE)
    assert losses(tmp_path / "cut") == losses(tmp_path / "whole")


ENDLESS = {
    "train": f"exner.train({NEWS!r}, out=sys.argv[1], model={TINY!r}, steps=10**6, progress=begun)",
    "evaluate": f"exner.evaluate(tagger, {NEWS!r}, shots=5, draws=10**4, progress=begun)",
    "tag": "tagger.tag('Ana met Bo in Oslo. ' * 10**6, progress=begun)",
}


@pytest.mark.parametrize("job", ENDLESS)
def test_ctrl_c_stops_it_cleanly(job, tmp_path):
    code = f"""if True:
        import signal, sys, exner
        signal.signal(signal.SIGINT, signal.default_int_handler)
        tagger, seen = exner.Tagger({NEWS!r}, model={TINY!r}), []
        def begun(progress):
            seen.append(progress)
            if len(seen) == 3:
                print("begun", flush=True)
        try:
            {ENDLESS[job]}
        except KeyboardInterrupt:
            print(bool(tagger.tag("Ana met Bo in Oslo").types))"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-Wignore", "-c", code, tmp_path], **pipes) as process:
        assert process.stdout.readline() == "begun\n"
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (out, err) == ("True\n", "")
    assert (tmp_path / "last.h5").exists() == (job == "train")


def test_tagging_and_evaluating_can_be_cancelled(tagger):
    with pytest.raises(exner.CancelledError, match="tagging"):
        tagger.tag(TEXTS, progress=lambda progress: progress.task != "tagging")
    with pytest.raises(exner.CancelledError):
        exner.evaluate(tagger, EPISODE, shots=1, progress=lambda _: False)


def test_they_warn_as_the_commands_do(tagger, news, tmp_path):
    nested = {"text": "to New Rome", "entities": [[3, 11, "city"], [7, 11, "city"]]}
    (tmp_path / "train.jsonl").write_text("\n".join(map(json.dumps, [*news, nested])))
    with pytest.warns(exner.ExnerWarning) as caught:
        exner.train(tmp_path / "train.jsonl", out=tmp_path / "run", **RECIPE)
        exner.evaluate(tagger, ["hi [Ana](PER)"])
    for words, warning in zip(("they overlap", "too few", "such as 'PER'"), caught):
        assert words in str(warning.message) and warning.filename == __file__
    assert len(caught) == 3


def test_scores_are_the_commands(news, model):
    tagger = exner.Tagger(NEWS, model=model)
    flags = ("--model", TINY, "--pool", NEWS, "--test", NEWS, "--shots", 2, "--draws", 3)
    [record] = command("eval", *flags)
    report = exner.evaluate(tagger, NEWS, shots=2, draws=3)
    assert 0 < report.f1 == pytest.approx(record["f1"], abs=0.006)
    assert report == exner.evaluate(tagger, news, shots=2, draws=3)
    assert sum(row["gold"] for row in report.rows()) == report.gold
    assert exner.evaluate(tagger, news).f1 > report.f1
