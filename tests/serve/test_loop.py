"""The page's calls, with the default model, which reads the names of types."""

from conftest import command


def test_labelling_from_names_alone(serve, tmp_path):
    gold = {r["text"]: r for r in command("convert", "examples/news.txt")}
    names = ["person", "organisation", "date", "place", "money", "job", "share"]
    mine, texts = tmp_path / "mine.txt", tmp_path / "news.txt"
    texts.write_text("".join(f"{text}\n" for text in gold))
    server = serve("--examples", mine, "--text", texts)
    server.ask("PUT", "/types", {"types": names})
    for _ in range(6):
        (best,) = server.ask("GET", "/suggest?count=1")["results"]
        assert best["worth"] > 0
        (explained,) = server.ask("POST", "/explain", {"texts": [best["text"]]})["results"]
        assert [e["label"] for e in explained["entities"]] == [e["label"] for e in best["entities"]]
        server.ask("POST", "/examples", gold.pop(best["text"]))
        progress = server.ask("GET", "/progress")
    assert progress["compared"] and len(progress["history"]) == 5

    (expected,) = command("audit", "--examples", mine, "--types", ",".join(names))
    assert progress["audit"]["types"] == expected["types"] and expected["f1"] > 50
