"""Each route against the command that it stands for."""

import json
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from conftest import TINY, command, example, marks_of, refused

TEXTS = ["we met Ana in Oslo", "", '🙂 Bo left <b>Rome</b> \\ "today"', "שלום Ana\tin Oslo"]


def tagged(mine, texts, *flags):
    lines = "".join(f"{text}\n" for text in texts)
    return command("tag", *TINY, "--examples", mine, "--threshold", 0.05, *flags, stdin=lines)


def test_tag_gives_the_commands_records_through_changes(server, mine):
    first = server.ask("POST", "/tag", {"texts": TEXTS})["results"]
    assert first == tagged(mine, TEXTS) and any(record["entities"] for record in first)
    added = server.ask("POST", "/examples", example("it snowed in Oslo", weather="snowed"))
    second = server.ask("POST", "/tag", {"texts": TEXTS})["results"]
    assert second == tagged(mine, TEXTS) and second != first
    server.ask("DELETE", f"/examples/{added['id']}")
    assert server.ask("POST", "/tag", {"texts": TEXTS})["results"] == first


def test_each_client_gets_its_own_results_from_shared_batches(server, mine):
    texts = [f"we met Ana {i} times in Oslo" for i in range(1000)]
    expected = [marks_of(record) for record in tagged(mine, texts)]
    parts = [range(0, 1000)] * 2 + [range(i, i + 1 + i % 3) for i in range(0, 900, 3)]

    def ask(part):
        return server.ask("POST", "/tag", {"texts": [texts[i] for i in part]})["results"]

    with ThreadPoolExecutor(32) as clients:
        for part, records in zip(parts, clients.map(ask, parts), strict=True):
            assert [r["text"] for r in records] == [texts[i] for i in part]
            assert [marks_of(r) for r in records] == [expected[i] for i in part]
    assert server.metric("batches_total") < len(parts)


def test_one_requests_fault_is_not_the_batchs(serve, mine, tmp_path):
    rules = tmp_path / "rules.tsv"
    rules.write_text("always\tcode\t(*NO_JIT)(*LIMIT_MATCH=1000)(a+)+$\n")
    server = serve(*TINY, "--examples", mine, "--rules", rules)
    texts = ["a" * 40 + "!", "we met"] * 100
    with ThreadPoolExecutor(16) as clients:
        replies = clients.map(lambda text: server.call("POST", "/tag", {"texts": [text]}), texts)
        assert [status == 200 for status, _ in replies] == [False, True] * 100


def test_explain_and_audit_are_the_commands(server, mine):
    explained = server.ask("POST", "/explain", {"texts": TEXTS[:1]})["results"]
    [expected] = tagged(mine, TEXTS[:1], "--explain")
    assert marks_of(explained[0]) == marks_of(expected) != []
    for ours, theirs in zip(explained[0]["entities"], expected["entities"], strict=True):
        assert [e["line"] for e in ours["examples"]] == [e["line"] for e in theirs["examples"]]
    audit = server.ask("GET", "/audit")
    assert [s.pop("id") for s in audit["suspects"]] == [s["line"] for s in audit["suspects"]]
    assert [audit] == command("audit", *TINY, "--examples", mine, "--threshold", 0.05)


def test_suggest_is_the_command_and_leaves_out_examples_and_skips(server, mine):
    flags = ("--examples", mine, "--threshold", 0.05, "examples/requests.txt")
    reply = server.ask("GET", "/suggest?count=3")
    assert reply["results"] == command("suggest", *TINY, "--count", 3, *flags)
    first, second, _ = reply["texts"]
    server.ask("POST", "/examples", example(first["text"]))
    server.ask("POST", f"/skip/{second['id']}")
    left = {text["text"] for text in server.ask("GET", "/suggest")["texts"]}
    everything = set(Path("examples/requests.txt").read_text().splitlines())
    assert left == everything - {first["text"], second["text"]}


def test_a_large_pool_is_encoded_at_most_once(serve, mine, tmp_path):
    rng = random.Random(1)
    texts = {" ".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=12)) for _ in range(3000)}
    (tmp_path / "pool.txt").write_text("".join(f"{text}\n" for text in sorted(texts)))
    server = serve(*TINY, "--examples", mine, "--text", tmp_path / "pool.txt")
    before, rounds = server.metric("encodings_total"), 70
    for i in range(rounds):
        [best] = server.ask("GET", "/suggest?count=1")["texts"]
        server.ask("POST", "/examples", example(best["text"], person=best["text"][0]))
        if i == 0:
            assert server.metric("encodings_total") - before < len(texts) / 10
    assert server.metric("encodings_total") - before == len(texts) + rounds


def test_results_are_tags_lines_with_the_records_own_fields(serve, mine, tmp_path):
    records = tmp_path / "docs.jsonl"
    records.write_text('{"id": 12345678901234567890, "line": 1.50, "body": "we met Ana"}\n' * 3)
    server = serve(*TINY, "--examples", mine, "--text", records, "--field", "body")
    page = server.ask("GET", "/results?start=1&count=5")
    assert page["texts"] == 3 and '12345678901234567890, "line": 1.50' in page["lines"][0]
    expected = command("tag", *TINY, "--examples", mine, "--field", "body", records)
    assert [json.loads(line) for line in page["lines"]] == expected[1:]
    [suggested] = server.ask("GET", "/suggest")["results"]
    assert (suggested["line"], suggested["input_line"]) == (1, 1.5)


def test_progress_tells_what_a_change_did(server):
    texts = Path("examples/requests.txt").read_text().splitlines()

    def found():
        return [marks_of(r) for r in server.ask("POST", "/tag", {"texts": texts})["results"]]

    assert server.ask("GET", "/progress")["changes"] == []
    before = found()
    server.ask("POST", "/examples", example(texts[0], game="Halo", device="Steam Deck"))
    progress = server.ask("GET", "/progress")
    changed = [text for text, a, b in zip(texts, before, found(), strict=True) if a != b]
    assert [change["text"] for change in progress["changes"]] == changed != []
    assert [point["examples"] for point in progress["history"]] == [3, 4]
    assert server.ask("GET", "/progress") == progress


def test_types_by_name_guess_with_no_example(serve, tmp_path):
    server = serve("--examples", tmp_path / "new.txt")
    ask = {"texts": ["Angela Merkel flew to Paris"]}
    assert server.ask("POST", "/tag", ask)["results"][0]["entities"] == []
    refused(server.call("GET", "/audit"), 409, "no example")
    server.ask("PUT", "/types", {"types": ["person", "city"]})
    found = [("Angela Merkel", "person"), ("Paris", "city")]
    assert marks_of(server.ask("POST", "/tag", ask)["results"][0]) == found
    assert server.ask("GET", "/progress")["audit"] is None
    # The solve fails, so neither the file nor the tagger takes it.
    refused(server.call("POST", "/examples", example("in Rome", City="Rome")), 409, "'City'")
    assert (tmp_path / "new.txt").read_text() == ""
    assert marks_of(server.ask("POST", "/tag", ask)["results"][0]) == found


def test_bad_requests_name_the_place_and_the_cure(server):
    def mark(**changes):
        entity = {"start": 2, "end": 5, "label": "person"} | changes
        return {"text": "🙂 Ana", "entities": [entity]}

    for path, body, status, words in [
        ("/tag", b"{", 400, "not JSON"),
        ("/tag", b'{"texts": ["\xff"]}', 400, "UTF-8"),
        ("/tag", b'{"texts": ["\\ud83d"]}', 400, "not JSON"),
        ("/tag", {"texts": ["a\0b"]}, 422, "NUL"),
        ("/tag", {"text": "a"}, 400, "texts: give an array"),
        ("/tag", {"texts": ["a", 1]}, 400, "texts[1]"),
        ("/examples", {"text": "a"}, 400, "entities"),
        ("/examples", example(" "), 422, "no word"),
        ("/examples", mark(start=3, end=6), 422, "5 code points"),
        ("/examples", mark(start=1, end=4, text="Ana"), 422, "UTF-16"),
        ("/examples", mark(start=2.5), 400, "entities[0]"),
        ("/examples", mark(label="a (b)"), 422, "*.jsonl"),
        ("/examples", example("New York", a="New York", b="York"), 422, "overlap"),
    ]:
        refused(server.call("POST", path, body), status, words)
    refused(server.call("GET", "/suggest?count=0"), 400, "count")
    refused(server.call("DELETE", "/examples/99"), 404, "99")
    refused(server.call("PUT", "/examples/0", example("a")), 404, "no example")
    refused(server.call("DELETE", "/examples/1?run=0"), 409, "started again")
    refused(server.call("GET", "/tag"), 405, "POST")
    refused(server.call("GET", "/mine.txt"), 404, "openapi.json")
    assert len(server.ask("GET", "/examples")["examples"]) == 3
