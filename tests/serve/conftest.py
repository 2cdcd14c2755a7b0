"""The tests of `exner serve` run the program that $EXNER names, from the repository's root."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parents[2] / "scripts"))
from serving import Server  # noqa: E402

EXNER = Path(os.environ.get("EXNER", "build/exner"))
TINY = ("--model", "tests/fixtures/tiny")
SEEDS = "we met [Ana](person) in [Oslo](city)\n[Bo](person) left [Rome](city) today\nit rained\n"


@pytest.fixture
def serve():
    """Starts servers, which must end well when the test does."""
    with ExitStack() as stack:
        yield lambda *flags, **more: stack.enter_context(Server(EXNER, *flags, **more))


@pytest.fixture
def mine(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text(SEEDS)
    return path


@pytest.fixture
def server(serve, mine):
    return serve(*TINY, "--examples", mine, "--text", "examples/requests.txt", "--threshold", 0.05)


def command(*arguments, stdin=""):
    """The JSON records of another command."""
    done = subprocess.run(
        [EXNER, *map(str, arguments), "--json", "--quiet"],
        input=stdin.encode(),
        stdout=subprocess.PIPE,
        check=True,
    )
    return [json.loads(line) for line in done.stdout.splitlines()]


def example(text, **marks):
    """example("we met Ana", person="Ana")"""
    spans = sorted((text.index(words), words, label) for label, words in marks.items())
    entities = [{"start": at, "end": at + len(words), "label": label} for at, words, label in spans]
    return {"text": text, "entities": entities}


def marks_of(record):
    return [(record["text"][e["start"] : e["end"]], e["label"]) for e in record["entities"]]


def refused(reply, status, words):
    assert reply[0] == status and words in reply[1]["error"], reply
