"""How long `exner serve` keeps its users waiting, as ratios to tagging in the same run."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench_suggest import Record, read_records
from serving import Server

EDITS = 20
CLIENTS = 32


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def time_edits(server: Server, by_text: dict[str, Record]) -> None:
    """As the page makes them: it asks for its panels as soon as it has the next text."""
    texts = list(by_text)

    def suggested() -> Record:
        return by_text[server.ask("GET", "/suggest?count=1")["texts"][0]["text"]]

    def tag_singly(some: list[str]) -> None:
        for text in some:
            server.ask("POST", "/tag", {"texts": [text]})

    def edit(method: str, path: str, body: Record | None = None) -> None:
        server.ask("GET", "/status")
        server.ask("GET", "/examples")
        server.ask(method, path, body)
        suggested()

    waits: dict[str, list[float]] = {}
    with ThreadPoolExecutor(1) as panels:
        for i in range(EDITS):
            forty = seconds(tag_singly, texts[40 * i : 40 * i + 40])
            listed = server.ask("GET", "/examples")["examples"]
            old = listed[i * len(listed) // EDITS]
            own = {"40 sentences, one by one": forty}
            own["Add an example"] = seconds(edit, "POST", "/examples", suggested())
            newest = server.ask("GET", "/examples")["examples"][-1]["id"]
            own["Undo that"] = seconds(edit, "DELETE", f"/examples/{newest}")
            drawing = panels.submit(server.ask, "GET", "/progress")
            own["Add one while the panels are made"] = seconds(
                edit, "POST", "/examples", suggested()
            )
            drawing.result()
            unmarked = {"text": old["text"], "entities": old["entities"][1:]}
            own["Correct an older one"] = seconds(edit, "PUT", f"/examples/{old['id']}", unmarked)
            own["Delete an older one"] = seconds(edit, "DELETE", f"/examples/{old['id']}")
            for name, wait in own.items():
                waits.setdefault(name, []).append(wait)
    one = statistics.median(next(iter(waits.values()))) / 40
    print("| | Median, ms | In sentences | At worst |\n| --- | --- | --- | --- |")
    for name, times in waits.items():
        middle = statistics.median(times)
        print(f"| {name} | {1000 * middle:.0f} | {middle / one:.0f} | {max(times) / one:.0f} |")


def time_clients(server: Server, command: list[Any], texts: list[str]) -> None:
    def client(own: list[str]) -> None:
        connection = server.connect()
        for text in own:
            connection.request("POST", "/tag", json.dumps({"texts": [text]}).encode())
            reply = connection.getresponse()
            if not reply.read() or reply.status != 200:
                raise RuntimeError(f"status {reply.status}")

    def serve_all() -> None:
        with ThreadPoolExecutor(CLIENTS) as clients:
            running = [clients.submit(client, texts[i::CLIENTS]) for i in range(CLIENTS)]
            while not all(one.done() for one in running):
                health.append(seconds(server.ask, "GET", "/health"))
                time.sleep(0.1)
            for one in running:
                one.result()

    def tag(some: list[str]) -> None:
        lines = "".join(f"{text}\n" for text in some).encode()
        subprocess.run(command, input=lines, stdout=subprocess.DEVNULL, check=True)

    health: list[float] = []
    rounds = [(seconds(tag, texts) - seconds(tag, texts[:1]), seconds(serve_all)) for _ in range(3)]
    bulk, served = (len(texts) / statistics.median(times) for times in zip(*rounds, strict=True))
    print(f"\n`tag`, less its start: {bulk:.0f} sentences a second")
    print(f"{CLIENTS} clients: {served:.0f}, which is {served / bulk:.0%}")
    print(f"/health: {1000 * statistics.median(health):.1f} ms; {1000 * max(health):.1f} at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train.conll")
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    parser.add_argument("--examples", type=int, default=500)
    parser.add_argument("--texts", type=int, default=3000)
    args = parser.parse_args()

    records = read_records(args.exner, args.corpus, "train")
    random.Random(0).shuffle(records)
    by_text = {record["text"]: record for record in records[args.examples :][: args.texts]}
    with tempfile.TemporaryDirectory() as name:
        examples, texts = Path(name, "examples.jsonl"), Path(name, "texts.txt")
        examples.write_text("".join(f"{json.dumps(r)}\n" for r in records[: args.examples]))
        texts.write_text("".join(f"{text}\n" for text in by_text))
        with Server(args.exner, "--examples", examples, "--text", texts) as server:
            time_edits(server, by_text)
            command = [args.exner, "tag", "--examples", examples, "--json", "--quiet"]
            time_clients(server, command, list(by_text))


if __name__ == "__main__":
    main()
