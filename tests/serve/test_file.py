"""The user's file of examples: what a change does to it, and what others may do meanwhile."""

import http.client
import itertools
import json
import os
import random
import resource
import threading
import time

import pytest
from conftest import EXNER, SEEDS, TINY, Server, command, example, marks_of, refused


def listed(server):
    return {e["id"]: (e["text"], marks_of(e)) for e in server.ask("GET", "/examples")["examples"]}


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_change_leaves_every_other_byte_alone(serve, mine, end):
    lines = ["\ufeff[Ana](person)  ran ", "", "a \\[b\\] [Oslo]( city )", "last [Bo](person)"]
    mine.write_bytes(end.join(lines).encode())
    server = serve(*TINY, "--examples", mine)
    status, added = server.call("POST", "/examples", example("[x] 🙂 שלום", word="שלום"))
    assert (status, added["id"], added["line"]) == (201, 4, 5)
    lines.append("\\[x\\] 🙂 [שלום](word)")
    assert mine.read_bytes().decode() == end.join([*lines, ""])
    server.ask("DELETE", "/examples/1")
    server.ask("PUT", "/examples/3", example("last Bo", city="Bo"))
    expected = ["\ufeff", lines[2], "last [Bo](city)", lines[4], ""]
    assert mine.read_bytes().decode() == end.join(expected)
    assert [e["line"] for e in server.ask("GET", "/examples")["examples"]] == [2, 3, 4]
    assert list(listed(server).values()) == [
        (r["text"], marks_of(r)) for r in command("convert", mine)
    ]


def test_json_lines_keep_line_breaks_and_other_keys(serve, tmp_path):
    path = tmp_path / "mine.jsonl"
    server = serve(*TINY, "--examples", path)
    odd = example(" two\nlines (a) ", **{"a (b)": "lines"})
    assert server.ask("POST", "/examples", odd)["text"] == odd["text"]
    path.write_text(json.dumps({"source": 7} | odd) + "\n")
    server.ask("PUT", "/examples/1", example("one line"))
    assert json.loads(path.read_text()) == {"source": 7, "text": "one line", "entities": []}
    server.ask("DELETE", "/examples/1")
    assert path.read_text() == "" and listed(server) == {}


def test_a_record_keeps_its_spelling_and_an_undo_its_very_line(serve, tmp_path):
    path = tmp_path / "mine.jsonl"
    ana = '{"label":"person", "start":0,"end":3,"kb":"Q1","p":0.1}'
    first = f'{{"text":"Ana in Oslo","w":0.1,"n":{10**30},"entities":[{ana}]}}\n'
    start = first + json.dumps(example("Bo", person="Bo")) + "\n"
    path.write_text(start)
    server = serve(*TINY, "--examples", path)
    server.ask("PUT", "/examples/1", example("Ana in Oslo", person="Ana", city="Oslo"))
    changed = path.read_text()
    assert f'"w": 0.1, "n": {10**30}, ' in changed and f"[{ana}, " in changed
    server.ask("DELETE", "/examples/1")
    assert server.ask("POST", "/undo/1")["line"] == 1 and path.read_text() == changed
    assert marks_of(server.ask("POST", "/undo/1")) == [("Ana", "person")]
    assert path.read_text() == start
    refused(server.call("POST", "/undo/1"), 404, "none of the last")


def test_a_version_guards_against_an_edit_that_was_not_seen(server, mine):
    seen = server.ask("PUT", "/examples/1", example("we met Ana in Oslo", person="Ana"))["version"]
    mine.write_text(SEEDS)
    for method, path in [("PUT", "/examples/1"), ("DELETE", "/examples/1"), ("POST", "/undo/1")]:
        refused(server.call(method, f"{path}?version={seen}", example("new")), 409, "elsewhere")
    assert mine.read_text() == SEEDS
    now = server.ask("GET", "/examples")["examples"][0]["version"]
    assert server.call("DELETE", f"/examples/1?version={now}")[0] == 200


def test_it_starts_again_with_an_example_that_repeats_the_banks(serve, mine, tmp_path):
    command("tag", *TINY, "--examples", mine, "--save-bank", tmp_path / "bank")
    flags = (*TINY, "--bank", tmp_path / "bank", "--examples", tmp_path / "more.txt")
    serve(*flags).ask("POST", "/examples", example("it rained"))
    assert len(listed(serve(*flags))) == 4


def test_marked_lines_say_what_became_of_a_line_break(server):
    stored = server.ask("POST", "/examples", example("  to\nNew\tYork", city="New\tYork"))
    assert (stored["text"], marks_of(stored)) == ("to New York", [("New York", "city")])


def test_a_line_that_would_change_the_files_format_is_refused(serve, tmp_path):
    server = serve(*TINY, "--examples", tmp_path / "new.txt")
    refused(server.call("POST", "/examples", example('{"text": "a"}')), 422, "read back")
    assert (tmp_path / "new.txt").read_text() == "" and os.listdir(tmp_path) == ["new.txt"]


def test_an_edit_from_outside_is_taken_in_and_never_overwritten(server, mine):
    before = mine.stat()
    mine.write_text(SEEDS.replace("[Ana](person)", "[Ana](parson)"))
    os.utime(mine, ns=(before.st_atime_ns, before.st_mtime_ns))
    server.ask("POST", "/examples", example("new"))
    assert mine.read_text() == SEEDS.replace("(person)", "(parson)", 1) + "new\n"
    assert listed(server)[1][1][0] == ("Ana", "parson")

    mine.write_text("first [Cy](person)\n" + mine.read_text())
    deadline = time.monotonic() + 30
    while server.ask("GET", "/health")["examples"] != 5:  # with no request to prompt it
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert list(listed(server)) == [5, 1, 2, 3, 4]


def test_a_broken_or_missing_file_stops_changes_and_not_tagging(server, mine):
    expected = server.ask("POST", "/tag", {"texts": ["we met Ana"]})
    mine.write_text(SEEDS + "half a [mark\n")
    refused(server.call("POST", "/examples", example("new")), 409, "mine.txt:4")
    assert "mine.txt:4" in server.ask("GET", "/status")["locked"]
    assert mine.read_text() == SEEDS + "half a [mark\n"
    mine.unlink()
    refused(server.call("DELETE", "/examples/1"), 409, "cannot read")
    assert server.ask("POST", "/tag", {"texts": ["we met Ana"]}) == expected
    mine.write_text(SEEDS)
    assert server.ask("POST", "/examples", example("new"))["id"] == 4


def test_only_the_last_file_changes_and_only_if_it_has_lines(serve, mine, tmp_path):
    server = serve(*TINY, "--examples", mine, "--examples", tmp_path / "more.txt")
    assert server.ask("POST", "/examples", example("new"))["id"] == 4
    refused(server.call("DELETE", "/examples/2"), 409, "more.txt")
    assert mine.read_text() == SEEDS and len(listed(server)) == 4

    columns = tmp_path / "mine.conll"
    columns.write_text("we\tO\nmet\tO\nAna\tB-person\n\n")
    server = serve(*TINY, "--examples", columns)
    refused(server.call("POST", "/examples", example("new")), 409, "exner convert")
    assert listed(server) == {1: ("we met Ana", [("Ana", "person")])}

    array = tmp_path / "mine.json"
    array.write_text(json.dumps([example("we met Ana", person="Ana")]))
    server = serve(*TINY, "--examples", array)
    refused(server.call("POST", "/examples", example("new")), 409, "exner convert")


def test_a_full_disk_changes_nothing(server, mine):
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (len(SEEDS) + 3, -1))
    refused(server.call("POST", "/examples", example("too long")), 409, "cannot write")
    assert mine.read_text() == SEEDS and len(listed(server)) == 3
    assert os.listdir(mine.parent) == [mine.name]


def test_no_acknowledged_change_is_lost_through_100_kills(mine):
    rng, numbers = random.Random(1), itertools.count()
    present, absent = set(), set()
    for _ in range(100):
        server = Server(EXNER, *TINY, "--examples", mine)
        texts = {text for text, _ in listed(server).values()}
        assert present <= texts and not absent & texts
        assert os.listdir(mine.parent) == [mine.name]
        threading.Timer(rng.uniform(0.005, 0.04), server.process.kill).start()
        with pytest.raises((OSError, http.client.HTTPException, json.JSONDecodeError)):
            for number in numbers:
                text = f"we met Ana {number}"
                added = server.ask("POST", "/examples", example(text, person="Ana"))
                if number % 4 == 0:
                    present.add(text)
                else:
                    server.ask("DELETE", f"/examples/{added['id']}")
                    absent.add(text)
        server.process.wait()
    assert present <= {record["text"] for record in command("convert", mine)}
    assert len(present) > 10 and len(absent) > 10
