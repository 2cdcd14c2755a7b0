"""A real Label Studio, whose program $LABEL_STUDIO names. `make test-label-studio` installs one."""

import json
import os
import socket
import subprocess
import time
import urllib.request

import pytest
from conftest import marks_of

CONFIG = """<View><Labels name="label" toName="text">
  <Label value="person"/><Label value="city"/><Label value="kind 7"/></Labels>
  <Text name="text" value="$text"/></View>"""
TOKEN = "0123456789abcdef"


def eventually(get, seconds):
    deadline = time.monotonic() + seconds
    while True:
        try:
            if value := get():
                return value
        except OSError:
            pass
        assert time.monotonic() < deadline
        time.sleep(0.3)


@pytest.fixture
def studio(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    quiet = {"COLLECT_ANALYTICS": "0", "LATEST_VERSION_CHECK": "0", "SENTRY_DSN": ""}
    quiet |= {"FRONTEND_SENTRY_DSN": "", "FEATURE_FLAGS_OFFLINE": "1"}
    # As docs/serve.md says, for a backend on its own host.
    quiet |= {"ML_BLOCK_LOCAL_IP": "false", "SSRF_PROTECTION_ENABLED": "false"}
    process = subprocess.Popen(
        [os.environ["LABEL_STUDIO"], "start", "--no-browser", "--internal-host", "127.0.0.1"]
        + ["--port", str(port), "--data-dir", tmp_path / "studio", "--enable-legacy-api-token"]
        + ["--username", "test@example.com", "--password", TOKEN, "--user-token", TOKEN],
        env=os.environ | quiet | {"LABEL_STUDIO_BASE_DATA_DIR": str(tmp_path / "studio")},
    )

    def call(method, path, body=None):
        request = urllib.request.Request(
            f"http://127.0.0.1:{port}/api/{path}",
            body and json.dumps(body).encode(),
            {"Authorization": f"Token {TOKEN}", "Content-Type": "application/json"},
            method=method,
        )
        with urllib.request.urlopen(request) as reply:
            return json.loads(reply.read() or "{}")

    try:
        eventually(lambda: call("GET", "projects/"), 600)
        yield call
    finally:
        process.terminate()
        process.wait()


def test_it_gets_predictions_and_teaches(serve, studio, tmp_path):
    mine = tmp_path / "mine.txt"
    server = serve("--examples", mine, EXNER_TOKEN="key")
    bearer = {"Authorization": "Bearer key"}
    project = studio("POST", "projects/", {"title": "ner", "label_config": CONFIG})["id"]
    texts = [
        "🙂 Angela Merkel flew to Paris",
        "🙂 Halo freezes on my Xbox",
        "Doom freezes on my Wii",
    ]
    imported = f"projects/{project}/import?return_task_ids=true"
    tasks = studio("POST", imported, [{"text": text} for text in texts])["task_ids"]
    login = {"auth_method": "BASIC_AUTH", "basic_auth_user": "any", "basic_auth_pass": "key"}
    backend = studio(
        "POST", "ml/", {"project": project, "url": f"{server.url}/label-studio"} | login
    )
    (webhook,) = studio("GET", f"webhooks/?project={project}")
    studio("PATCH", f"webhooks/{webhook['id']}/", {"headers": bearer})
    assert studio("GET", f"ml/{backend['id']}")["state"] == "CO"

    def predicted(i):
        action = f"dm/actions?id=retrieve_tasks_predictions&project={project}"
        studio("POST", action, {"selectedItems": {"all": False, "included": [tasks[i]]}})
        newest = max(studio("GET", f"predictions/?task={tasks[i]}"), key=lambda p: p["id"])
        values = [region["value"] for region in newest["result"]]
        return [(texts[i][v["start"] : v["end"]], *v["labels"]) for v in values]

    def region(start, end):
        value = {"start": start, "end": end, "labels": ["kind 7"]}
        return {
            "result": [{"from_name": "label", "to_name": "text", "type": "labels", "value": value}]
        }

    def learnt():
        return [marks_of(e) for e in server.call("GET", "/examples", None, bearer)[1]["examples"]]

    assert predicted(0) == [("Angela Merkel", "person"), ("Paris", "city")]
    annotation = studio("POST", f"tasks/{tasks[1]}/annotations/", region(2, 6))["id"]
    eventually(lambda: learnt() == [[("Halo", "kind 7")]], 30)
    assert predicted(2) == [("Doom", "kind 7")]
    studio("PATCH", f"annotations/{annotation}/", region(21, 25))
    eventually(lambda: learnt() == [[("Xbox", "kind 7")]], 30)
    assert ("Wii", "kind 7") in predicted(2)
    studio("DELETE", f"annotations/{annotation}/")
    eventually(lambda: mine.read_text() == "", 30)
