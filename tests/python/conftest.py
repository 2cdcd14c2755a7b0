"""The tests of the package run from the repository's root, most of them on the tiny model."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import exner

os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
TINY = str(Path("tests/fixtures/tiny").resolve())
EPISODE = "tests/fixtures/episode.txt"
NEWS = "examples/news.txt"
TEXTS = [
    "Ana met Bo in Oslo last June",
    "🍕🍕 Zoë flew to Malmö 👨‍👩‍👧 on 7 June",
    "",
    "東京 𠀀 we flew to New Rome\r\nhi Zoe",
]


def command(*arguments, stdin=""):
    """The JSON records that the package's own `exner` prints."""
    done = subprocess.run(
        [sys.executable, "-m", "exner", *map(str, arguments), "--json", "--quiet"],
        input=stdin.encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def run_python(code, *arguments, python=sys.executable, **more):
    done = subprocess.run(
        [python, "-c", code, *arguments], capture_output=True, text=True, timeout=300, **more
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def spans(found):
    return [(entity.start, entity.end, entity.label) for entity in found]


@pytest.fixture(scope="session")
def model():
    return exner.Model(TINY, threads=1)


@pytest.fixture
def tagger(model):
    return exner.Tagger(EPISODE, model=model)
