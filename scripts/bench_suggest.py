"""What labelling the texts that exner suggests is worth, against labelling random ones.

Each run starts from one sentence for each type, and a corpus's own tags stand in for the user. F1
is of raw text, tagged through the server with its default settings.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from peer import run_exner
from serving import Server

CORPORA = ["mit-movie-trivia", "mit-restaurant", "conll2003", "wnut17", "bionlp13cg"]
BATCH = 8  # texts that the command suggests at a time

Record = dict[str, Any]


def read_records(exner: Path, folder: Path, *parts: str) -> list[Record]:
    """Of the first part that it has, with no repeated text, and without its own cut into words."""
    path = next(path for part in parts for path in folder.glob(f"{part}.conll*"))
    records = run_exner(exner, "convert", path)
    return list(
        {r["text"]: {"text": r["text"], "entities": r["entities"]} for r in records}.values()
    )


def one_of_each(records: list[Record]) -> list[Record]:
    """The first sentence with a type, for each that the sentences before it lack."""
    seen: set[str] = set()
    chosen = []
    for record in records:
        labels = {entity["label"] for entity in record["entities"]}
        if labels - seen:
            chosen.append(record)
            seen |= labels
    return chosen


def spans(records: list[Record]) -> set[tuple[int, int, int, str]]:
    return {
        (i, e["start"], e["end"], e["label"]) for i, r in enumerate(records) for e in r["entities"]
    }


def f1_of(server: Server, test: list[Record]) -> float:
    found = spans(server.ask("POST", "/tag", {"texts": [r["text"] for r in test]})["results"])
    return 200 * len(found & spans(test)) / (len(found) + len(spans(test)))


def run(args: Any, way: str, start: list[Record], pool: list[Record], test: list[Record]) -> float:
    by_text = {record["text"]: record for record in pool}
    with tempfile.TemporaryDirectory() as name:
        examples, texts = Path(name, "examples.jsonl"), Path(name, "texts.txt")
        examples.write_text("".join(f"{json.dumps(record)}\n" for record in start))
        texts.write_text("".join(f"{text}\n" for text in by_text))
        flags = ["--examples", examples, "--threads", args.threads]
        with Server(args.exner, *flags, "--text", texts) as server:
            unread = iter(pool)
            ways: dict[str, Callable[[], list[Record]]] = {
                "random": lambda: [next(unread)],
                "page": lambda: server.ask("GET", "/suggest?count=1")["results"],
                "command": lambda: run_exner(
                    args.exner, "suggest", *flags, "--count", BATCH, texts
                ),
            }

            def chosen() -> Iterator[Record]:
                while True:
                    yield from (by_text[record["text"]] for record in ways[way]())

            words = 0
            for record in chosen():
                words += len(record["text"].split())
                if words > args.words:
                    break
                server.ask("POST", "/examples", record)
            return f1_of(server, test)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="with CORPUS/train.conll, and test or dev")
    parser.add_argument("--exner", type=Path, default=Path("build/exner"))
    parser.add_argument("--corpora", nargs="+", default=CORPORA)
    parser.add_argument("--ways", nargs="+", default=["random", "page", "command"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--words", type=int, default=1200, help="to label")
    parser.add_argument("--pool", type=int, default=1000, help="training sentences to choose from")
    parser.add_argument("--test", type=int, default=600, help="sentences to score on")
    parser.add_argument("--dev", action="store_true", help="score on other training sentences")
    parser.add_argument("--threads", type=int, default=0)
    args = parser.parse_args()

    print(f"| Corpus | {' | '.join(args.ways)} |\n|{' --- |' * (1 + len(args.ways))}")
    rows = []
    for corpus in args.corpora:
        scores: dict[str, list[float]] = {way: [] for way in args.ways}
        for seed in range(args.seeds):
            train = read_records(args.exner, args.data / corpus, "train")
            test = read_records(args.exner, args.data / corpus, "test", "dev")
            random.Random(seed + 100 * args.dev).shuffle(train)
            random.Random(0).shuffle(test)
            start = one_of_each(train)
            rest = [record for record in train if record not in start]
            test = (rest[args.pool :] if args.dev else test)[: args.test]
            for way in args.ways:
                scores[way].append(run(args, way, start, rest[: args.pool], test))
        rows.append([statistics.mean(own) for own in scores.values()])
        print(f"| {corpus} | {' | '.join(f'{f1:.1f}' for f1 in rows[-1])} |", flush=True)
    means = [statistics.mean(column) for column in zip(*rows, strict=True)]
    print(f"| Mean | {' | '.join(f'{f1:.1f}' for f1 in means)} |")


if __name__ == "__main__":
    main()
