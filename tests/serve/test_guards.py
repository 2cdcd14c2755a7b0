"""Who may ask, how much, and what happens at the start and the end. All of it is on loopback."""

import base64
import json
import os
import resource
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from conftest import EXNER, SEEDS, TINY, example, refused

ONE = {"texts": ["we met Ana"]}
LONG = {"texts": ["we met Ana in Oslo. " * 12000] * 4}


def open_socket(server, sent=b""):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    connection.sendall(sent)
    return connection


def head(length, path="/tag"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def await_true(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_a_foreign_host_or_origin_is_forbidden(serve, mine):
    server = serve(*TINY, "--examples", mine, "--allow-host", "ner.example")
    own = f"127.0.0.1:{server.port}"
    for headers in [
        {"Host": "other.example"},
        {"Host": "localhost.other.example"},
        {"Host": "192.0.2.1"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"},
    ]:
        refused(server.call("POST", "/examples", example("new"), headers), 403, "")
    assert mine.read_text() == SEEDS
    for headers in [{"Host": "localhost:1"}, {"Host": "[::1]"}, {"Host": "NER.example"},
                    {"Origin": f"http://{own}"}]:  # fmt: skip
        assert server.call("POST", "/tag", ONE, headers)[0] == 200
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}
    assert server.call("GET", "/", None, link)[0] == 200


def test_a_token_guards_all_but_health(serve, mine, tmp_path):
    (tmp_path / "token").write_text("s3cret token\r\n")
    server = serve(*TINY, "--examples", mine, "--token-file", tmp_path / "token")

    def basic(password):
        return "Basic " + base64.b64encode(f"any:{password}".encode()).decode()

    for path in ["/", "/examples", "/metrics", "/nowhere"]:
        refused(server.call("GET", path), 401, "token")
    for wrong in ["Bearer s3cret", "Bearer s3cret tokenn", "Bearer ", basic(""), "Basic !"]:
        refused(server.call("POST", "/tag", ONE, {"Authorization": wrong}), 401, "token")
    for right in ["Bearer s3cret token", basic("s3cret token")]:
        assert server.call("POST", "/tag", ONE, {"Authorization": right})[0] == 200


def test_it_does_not_start_unguarded_or_on_a_taken_port(server, mine):
    def failure(*flags, **environment):
        done = subprocess.run(
            [EXNER, "serve", *TINY, "--examples", mine, *flags],
            capture_output=True,
            text=True,
            env=os.environ | environment,
            timeout=60,
        )
        assert done.returncode != 0
        return done.stderr

    assert "needs a token" in failure("--host", "0.0.0.0", "--port", "0")
    assert "one line" in failure("--port", "0", EXNER_TOKEN=" ")
    assert "give another --port" in failure("--port", str(server.port))
    assert "give two files" in failure("--port", "0", "--text", mine)


def test_what_is_too_large_gets_413(server):
    refused(server.call("POST", "/tag", b" " * (2**20 + 1)), 413, "1 MiB")
    refused(server.call("POST", "/tag", {"texts": [""] * 1001}), 413, "1000")
    refused(server.call("POST", "/tag", {"texts": ["a" * (2**18 + 1)]}), 413, "256 KiB")
    marks = [{"start": 2 * i, "end": 2 * i + 1, "label": f"t{i}"} for i in range(1001)]
    many = {"text": "a " * 1001, "entities": marks}
    refused(server.call("POST", "/examples", many), 422, "1000 types")
    with open_socket(server, head(2**40)) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    connection = server.connect()
    connection.request("POST", "/tag", iter([b" " * 2**19] * 3))  # in chunks
    assert connection.getresponse().status == 413


def test_a_full_queue_gets_429_while_health_answers(server, mine):
    mine.unlink()
    os.mkfifo(mine)  # the editing lane waits here until the test lets it go on
    with ExitStack() as stack:
        request = b"GET /status HTTP/1.1\r\nHost: localhost\r\n\r\n"
        waiting = [stack.enter_context(open_socket(server, request)) for _ in range(256)]
        await_true(lambda: server.metric('waiting_requests{lane="editing"}') == 256)
        refused(server.call("GET", "/status"), 429, "try again")
        assert server.call("GET", "/health")[0] == server.call("POST", "/tag", ONE)[0] == 200
        os.rename(mine, mine.with_name("pipe"))
        mine.write_text(SEEDS)
        os.close(os.open(mine.with_name("pipe"), os.O_WRONLY))
        assert all(c.recv(100).startswith(b"HTTP/1.1 200") for c in waiting)


def test_a_large_request_does_not_hold_up_a_small_one(server):
    with ThreadPoolExecutor(1) as client:
        large = client.submit(server.ask, "POST", "/tag", LONG)
        await_true(lambda: server.metric('waiting_requests{lane="bulk"}') == 1)
        server.ask("POST", "/tag", ONE)
        assert server.metric("texts_total") < 5
        assert len(large.result()["results"]) == 4


def test_slow_and_half_open_clients_starve_no_one(server):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    beginnings = [b"", b"POST /tag HT", head(100) + b'{"texts'] * 500
    with ExitStack() as stack:
        slow = [stack.enter_context(open_socket(server, sent)) for sent in beginnings]
        for _ in range(20):
            assert server.call("POST", "/tag", ONE)[0] == 200
        reply = slow[0].recv(1000)
        assert reply.startswith(b"HTTP/1.1 503")
        assert "too many connections" in json.loads(reply.partition(b"\r\n\r\n")[2])["error"]
        assert 800 < server.metric("connections") <= 901
    for _ in range(50):  # and those that leave before their reply
        open_socket(server, head(len(json.dumps(ONE))) + json.dumps(ONE).encode()).close()
    await_true(lambda: server.metric("connections") == 1)


def test_health_is_503_until_it_can_tag(serve, mine, tmp_path):
    os.mkfifo(tmp_path / "texts")
    server = serve(*TINY, "--examples", mine, "--text", tmp_path / "texts", wait=False)
    refused(server.call("GET", "/health"), 503, "loading")
    refused(server.call("POST", "/tag", ONE), 503, "loading")
    (tmp_path / "texts").write_text("hello\n")
    await_true(lambda: server.call("GET", "/health")[0] == 200)


def test_sigterm_finishes_what_is_in_flight(server, mine):
    body = json.dumps(example("half sent")).encode()
    half = open_socket(server, head(len(body), "/examples") + body[:5])
    with half, ThreadPoolExecutor(1) as client:
        large = client.submit(server.ask, "POST", "/tag", LONG)
        await_true(lambda: server.metric('waiting_requests{lane="bulk"}') == 1)
        server.process.send_signal(signal.SIGTERM)
        await_true(lambda: server.call("GET", "/health")[0] == 503)
        half.sendall(body[5:])
        assert half.recv(100).startswith(b"HTTP/1.1 201")
        assert len(large.result()["results"]) == 4
    assert server.process.wait(60) == 0 and mine.read_text() == SEEDS + "half sent\n"


def test_every_lane_at_once(server):
    """Above all for ThreadSanitizer."""
    done = threading.Event()

    def repeat(method, path, body=None):
        while not done.is_set():
            server.ask(method, path, body)

    with ThreadPoolExecutor(13) as clients:
        calls = [("POST", "/tag", ONE)] * 4 + [("POST", "/explain", ONE)]
        calls += [("POST", "/tag", ONE | {"padding": " " * 9000})]
        paths = ["/progress", "/audit", "/suggest", "/metrics", "/results", "/health"]
        calls += [("GET", path) for path in paths]
        running = [clients.submit(repeat, *call) for call in calls]
        try:
            for i in range(120):  # past the size from which a solve is updated
                text = f"we met Ana {i} in the old town of Oslo in June"
                added = server.ask("POST", "/examples", example(text, person="Ana"))
                if i % 10 == 0:
                    server.ask("PUT", f"/examples/{added['id']}", example(text, city="Oslo"))
                    server.ask("PUT", "/types", {"types": [f"type {i}"]})
                    server.ask("DELETE", f"/examples/{added['id']}")
        finally:
            done.set()
        for client in running:
            client.result()
    assert server.ask("GET", "/audit")["examples"] == 3 + 108
