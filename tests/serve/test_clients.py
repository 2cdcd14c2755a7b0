"""Other people's clients and protocols. test_real_label_studio.py has the real Label Studio."""

import subprocess
import sys
from pathlib import Path

from conftest import SEEDS, TINY, marks_of, refused
from huggingface_hub import InferenceClient

CONFIG = """<View><Text name="doc" value="$body"/>
  <Labels name="ner" toName="doc"><Label value="Person &amp; co" alias="person"/></Labels>
  <Choices name="mood" toName="doc"><Choice value="good"/></Choices></View>"""


def test_hugging_faces_client(serve, mine):
    server = serve(*TINY, "--examples", mine, "--threshold", 0.05, EXNER_TOKEN="key")
    client = InferenceClient(f"{server.url}/token-classification", token="key")
    text = "🙂 we met Ana in Oslo"
    _, reply = server.call("POST", "/tag", {"texts": [text]}, {"Authorization": "Bearer key"})
    expected = marks_of(reply["results"][0])
    found = client.token_classification(text)
    assert [(text[e.start : e.end], e.entity_group) for e in found] == expected != []
    ignored = expected[0][1]
    found = client.token_classification(text, aggregation_strategy="max", ignore_labels=[ignored])
    assert [(e.word, e.entity_group) for e in found] == [m for m in expected if m[1] != ignored]


def test_token_classification_by_words_and_in_lists(serve, mine, tmp_path):
    (tmp_path / "rules.tsv").write_text("always\tplace\tNew Yo\n")
    server = serve(*TINY, "--examples", mine, "--rules", tmp_path / "rules.tsv", "--threshold", 1)
    body = {"inputs": ["", "to New York"], "parameters": {"aggregation_strategy": "none"}}
    empty, words = server.ask("POST", "/token-classification", body)
    assert empty == [] and [(w["word"], w["entity"]) for w in words] == [
        ("New", "B-place"),
        ("Yo", "I-place"),
    ]


def event(action, *regions, text="🙂 Cy left\ntoday", **annotation):
    results = [
        {"from_name": "ner", "value": {"start": start, "end": end, "labels": ["person"]}}
        for start, end in regions
    ]
    results.append({"from_name": "mood", "value": {"choices": ["good"]}})
    return {
        "action": action,
        "project": {"label_config": CONFIG},
        "annotation": {"id": 7, "task": 1, "result": results} | annotation,
        "task": {"id": 1, "data": {"body": text}},
    }


def test_label_studios_protocol(server, mine):
    def predict():
        tasks = [{"data": {"body": "we met Ana in Oslo"}}, {"data": {"body": ""}}]
        body = {"tasks": tasks, "label_config": CONFIG}
        return server.ask("POST", "/label-studio/predict", body)["results"]

    def notify(body):
        return server.call("POST", "/label-studio/webhook", body)[0]

    version = server.ask("POST", "/label-studio/setup", {"schema": CONFIG})["model_version"]
    first, second = predict()
    assert first["model_version"] == version and second["result"] == []
    assert {(r["from_name"], r["to_name"], *r["value"]["labels"]) for r in first["result"]} == {
        ("ner", "doc", "person")
    }
    assert notify(event("ANNOTATION_CREATED", (2, 4), (2, 9))) == 201
    assert mine.read_text() == SEEDS + "🙂 [Cy left](person) today\n"
    assert predict()[0]["model_version"] != version
    assert notify(event("ANNOTATION_UPDATED", (2, 4))) == 201
    assert notify(event("ANNOTATION_CREATED", text="skipped", was_cancelled=True)) == 201
    assert notify({"action": "START_TRAINING"}) == 200
    assert mine.read_text() == SEEDS + "🙂 [Cy](person) left today\n"
    assert notify({"action": "ANNOTATIONS_DELETED", "annotations": [{"id": 6}, {"id": 7}]}) == 201
    assert mine.read_text() == SEEDS and predict()[0]["model_version"] == version
    several = event("ANNOTATIONS_CREATED", (2, 4))
    assert notify(several | {key: [several[key]] for key in ("annotation", "task")}) == 201
    assert mine.read_text() == SEEDS + "🙂 [Cy](person) left today\n"

    for schema, words in [
        ("<View/>", "no <Labels>"),
        (CONFIG.replace("<Text", '<Text valueType="url"'), "fetches nothing"),
        ("<!DOCTYPE View []>" + CONFIG, "line 1"),
    ]:
        refused(server.call("POST", "/label-studio/setup", {"schema": schema}), 422, words)


def test_the_routes_keep_to_their_description(server, tmp_path):
    done = subprocess.run(
        [Path(sys.executable).with_name("schemathesis")]
        + ["--config-file", Path(__file__).with_name("schemathesis.toml"), "run"]
        + [f"{server.url}/openapi.json", "--checks", "all", "--max-examples", "40", "--seed", "1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:]
