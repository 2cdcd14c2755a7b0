"""What a tagger finds, and that it is what the command finds."""

import itertools
import json
import re
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pandas
import pytest
from conftest import EPISODE, NEWS, TEXTS, TINY, command, spans

import exner

RULES, GAZETTEER = "tests/fixtures/rules.tsv", "tests/fixtures/gazetteer.tsv"
SCRIPTS = Path("tests/fixtures/scripts.txt").read_text(encoding="utf-8").split("\n")
PLAIN_NEWS = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", Path(NEWS).read_text(encoding="utf-8")).split("\n")
ALL = [*TEXTS, *SCRIPTS, *PLAIN_NEWS, " ".join(SCRIPTS + PLAIN_NEWS)]
RECORDS = "".join(json.dumps({"text": text}) + "\n" for text in ALL)

pytestmark = pytest.mark.filterwarnings("ignore::exner.ExnerWarning")


def as_record(entity, explained):
    record = {key: getattr(entity, key) for key in ("start", "end", "text", "label")}
    record["score"] = pytest.approx(entity.score, abs=5.1e-5)
    if not explained:
        return record
    record["examples"] = [
        {key: getattr(example, key) for key in ("file", "line", "text", "start", "end")}
        | {"weight": pytest.approx(example.weight, abs=5.1e-5)}
        for example in entity.examples
    ]
    return record | ({"rule": vars(entity.rule)} if entity.rule else {})


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ((), {}),
        (("--scorer", "hard", "--top-k", "2"), {"scorer": "hard", "top_k": 2}),
        (("--precision", "int8", "--no-tuning"), {"precision": "int8", "no_tuning": True}),
        (("--threshold", "0.1", "--threshold", "who=0.9"), {"threshold": {"*": 0.1, "who": 0.9}}),
        (
            ("--rules", RULES, "--gazetteer", GAZETTEER, "--explain"),
            {"rules": RULES, "gazetteer": GAZETTEER, "explain": True},
        ),
    ],
)
def test_results_are_the_commands(flags, keywords):
    records = command(
        "tag", "--model", TINY, "--examples", EPISODE, "--field", "text", *flags, stdin=RECORDS
    )
    results = exner.Tagger(EPISODE, model=TINY, **keywords).tag(ALL)
    assert len(results) == len(records) == len(ALL) and len(results.rows()) > 20
    for text, found, record in zip(ALL, results, records):
        assert record["entities"] == [as_record(e, "explain" in keywords) for e in found]
        assert spans(found.matches) == [
            (match["start"], match["end"], match["label"]) for match in record.get("matches", [])
        ]
        assert found.text == text and all(text[e.start : e.end] == e.text for e in found)


def test_a_text_a_list_a_column_and_a_stream_agree(tagger):
    alone = [tagger.tag(text) for text in TEXTS]
    assert alone[0] and alone[2] == []
    assert tagger.tag(TEXTS) == tagger.tag(pandas.Series(TEXTS)) == alone
    assert list(tagger.stream(TEXTS, batch_size=3)) == list(tagger.tag(iter(TEXTS))) == alone
    assert tagger.tag([]) == [] and tagger.tag(TEXTS)[:1].rows() == tagger.tag(TEXTS[:1]).rows()


def test_a_stream_reads_only_one_batch_ahead(tagger):
    read = itertools.count()
    stream = tagger.stream((f"hi Zoe {i}" for i in read), batch_size=5)
    assert [found.text for found in itertools.islice(stream, 7)][6] == "hi Zoe 6"
    assert next(read) == 10
    assert next(tagger.tag(itertools.repeat("hi Zoe"))).text == "hi Zoe"


def test_a_stream_gives_the_texts_before_a_bad_one(tagger):
    got = []
    with pytest.raises(exner.InputError, match=r"texts\[4\] has a NUL at index 1"):
        for found in tagger.stream([*TEXTS, "a\0b", "more"], batch_size=3):
            got.append(found)
    assert got == tagger.tag(TEXTS)


def test_rules_and_names_may_be_in_memory(tagger, model):
    rules = [("always", "ticket", r"T-\d+"), ("never", "*", "Oslo")]
    listed = exner.Tagger(EPISODE, model=model, rules=rules, explain=True)
    listed.set_gazetteer({"film": ["Old Oslo", '12" pizza']})
    found = listed.tag('🍕 T-42 in Oslo: the Old Oslo 12" pizza')
    [ticket] = [entity for entity in found if entity.label == "ticket"]
    assert (ticket.start, ticket.end, ticket.rule) == (2, 6, exner.Rule("rules", 1, r"T-\d+"))
    assert [match.text for match in found.matches] == ["Old Oslo", '12" pizza']
    [dropped] = listed.tag(TEXTS[0]).dropped
    assert (dropped.text, dropped.rule.line) == ("Oslo", 2)
    assert listed.types == ["who", "where", "when", "ticket"]

    with pytest.raises(exner.InputError, match=r"^rules:2: "):
        listed.set_rules([rules[0], ("always", "x", "(")])
    assert "ticket" in listed.types
    listed.set_rules(None)
    listed.set_gazetteer(None)
    assert spans(listed.tag(TEXTS[0])) == spans(tagger.tag(TEXTS[0]))
    assert not listed.tag("Old Oslo").matches


def test_a_trained_head_needs_no_examples(tmp_path):
    head, names = "tests/fixtures/gemnet1.h5", tmp_path / "names.tsv"
    names.write_text("Oslo\tcity\n")
    [record] = command("tag", "--model", head, "--gazetteer", names, stdin=TEXTS[0])
    tagger = exner.Tagger(model=head, gazetteer={"city": ["Oslo"]})
    found = tagger.tag(TEXTS[0])
    assert found and record["entities"] == [as_record(entity, False) for entity in found]
    assert exner.Tagger.from_bytes(tagger.to_bytes()).tag(TEXTS[0]) == found


def test_suggestions_are_the_commands(tagger):
    lines = [line for line in PLAIN_NEWS if line]
    flags = ("--model", TINY, "--examples", EPISODE, "--count", 4)
    records = command("suggest", *flags, stdin="\n".join(lines))
    chosen = tagger.suggest(lines, 4)
    assert len(chosen) == 4
    assert [(r["line"] - 1, r["text"]) for r in records] == [(s.index, s.text) for s in chosen]
    assert chosen[0].entities == tagger.tag(chosen[0].text)
    tagger.add(chosen[0])
    assert chosen[0].text not in [suggestion.text for suggestion in tagger.suggest(lines, 4)]


def test_rows_make_a_data_frame(tagger):
    results = tagger.tag(TEXTS)
    frame = pandas.DataFrame(results.rows())
    assert list(frame) == ["index", "start", "end", "text", "label", "score"]
    assert len(frame) == sum(map(len, results)) > 0
    assert all(TEXTS[i][start:end] == text for i, start, end, text, *_ in frame.values)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_text_stays_text_in_a_notebook(model):
    label, text = '<i x="y">', "<script>1</script> & <b>Ana</b> 🍕"
    tagger = exner.Tagger(EPISODE, model=model, threshold=1, rules=[("always", label, "<b>Ana")])
    page = Page(tagger.tag(text)._repr_html_())
    assert page.tags == {"div", "mark", "bdi"}
    assert page.text == text.replace("Ana", "Ana" + label)
    assert Page(tagger.tag([text] * 103)._repr_html_()).text.endswith("and 3 more texts")
    tagger.add("hi Bo", [(3, 5, label)])
    table = Page(tagger.audit()._repr_html_())
    assert "i" not in table.tags and label in table.text


def test_the_command_ends_quietly_when_its_reader_does():
    flags = ["tag", "--model", TINY, "--examples", EPISODE, "--quiet", "-"]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-m", "exner", *flags], stdin=pipe, stdout=pipe, stderr=pipe
    ) as process:
        process.stdout.close()
        process.stdin.write(b"hi Zoe\n")
        process.stdin.close()
        assert (process.wait(), process.stderr.read()) == (-13, b"")
