"""The page in Chromium, with the default model. SCREENSHOTS=FOLDER saves pictures of its states."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
from conftest import SEEDS, command, marks_of
from playwright.sync_api import expect, sync_playwright

EMOJI = "🎮👩‍👩‍👧 Halo freezes on my Steam Deck"
HEBREW = "דנה טסה אל תל אביב אתמול"
MARKUP = "<img src=x onerror=alert(1)> Ana & <b>Bo</b>\nsay [hi]"


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 860})
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        yield page
        browser.close()
    assert faults == []


def shoot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(1000)
        page.screenshot(path=Path(folder, f"{name}.png"))


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        expect(page.locator("#work.busy")).to_have_count(0)


def name_type(page, name):
    page.keyboard.type(name)
    press(page, "Enter")
    expect(page.locator("#types")).to_contain_text(name)


def shown_marks(page):
    return [
        (mark.text_content(), mark.get_attribute("data-label"))
        for mark in page.locator("#text mark").all()
    ]


def clear_marks(page):
    while shown_marks(page):
        press(page, "ArrowDown", "Delete")
    press(page, "Escape")


def middle_of(page, words):
    """Where those words of the text are on the screen, while it has no marks and no selection."""
    return page.evaluate(
        """words => {
            const node = document.querySelector("#text span").firstChild, range = new Range();
            range.setStart(node, node.data.indexOf(words));
            range.setEnd(node, node.data.indexOf(words) + words.length);
            const box = range.getBoundingClientRect();
            return [box.left + box.width / 2, box.top + box.height / 2];
        }""",
        words,
    )


def label_emoji(page):
    """By mouse: a drag from inside one word to inside another, and a click."""
    first, last, halo = (middle_of(page, words) for words in ("Steam", "Deck", "Halo"))
    page.mouse.move(*first)
    page.mouse.down()
    page.mouse.move(*last, steps=3)
    page.mouse.up()
    shoot(page, "selecting")
    page.locator("#types .type", has_text="place").click()
    page.mouse.click(*halo)
    page.locator("#types .type", has_text="person").click()
    page.locator("#text mark", has_text="Halo").click()
    press(page, "t")
    name_type(page, "game")
    return [("Halo", "game"), ("Steam Deck", "place")]


def label_hebrew(page):
    """By keyboard, where left is forwards."""
    press(
        page,
        "ArrowLeft",
        "1",
        *["ArrowLeft"] * 3,
        *["Shift+ArrowLeft"] * 2,
        "Shift+ArrowRight",
        "2",
    )
    shoot(page, "right-to-left")
    return [("דנה", "person"), ("תל אביב", "place")]


def label_markup(page):
    page.mouse.click(*middle_of(page, "Ana"))
    press(page, "2", "u")
    assert shown_marks(page) == []
    page.mouse.click(*middle_of(page, "Ana"))
    press(page, "]", "1")
    return [("An", "person")]


def test_labelling_from_nothing_outlasts_a_reload(serve, page, tmp_path):
    ways = {EMOJI: label_emoji, HEBREW: label_hebrew, MARKUP: label_markup}
    mine, docs = tmp_path / "mine.txt", tmp_path / "docs.csv"
    with docs.open("w", newline="") as file:
        csv.writer(file).writerows([("id", "body"), *enumerate(ways)])
    flags = ("--examples", mine, "--text", docs, "--field", "body")
    page.goto(serve(*flags).url)
    expect(page.locator("#type-name")).to_be_focused()
    shoot(page, "welcome")
    name_type(page, "person")
    name_type(page, "place")
    press(page, "Enter")

    expected = []
    for _ in ways:
        text = page.locator("#text").text_content()
        clear_marks(page)
        marks = ways[text](page)
        page.reload()  # with the text in hand
        expect(page.locator("#text mark")).to_have_count(len(marks))
        assert shown_marks(page) == marks
        press(page, "Enter")
        expected.append((text.replace("\n", " "), marks))
        assert [(r["text"], marks_of(r)) for r in command("convert", mine)] == expected
    expect(page.locator("#nothing")).to_contain_text("Every text is labelled")
    expect(page.locator("#scores")).to_contain_text("from 3 examples")
    shoot(page, "finished")

    for url in (page.url, serve(*flags).url):  # the same server, and then a new one
        page.goto(url)
        rows = page.locator("#examples button")
        expect(rows).to_have_text([text for text, _ in reversed(expected)])
        expect(page.locator("#examples mark")).to_have_count(5)
        expect(page.locator("#types .type")).to_have_count(3)
        assert page.locator("main img, main b").count() == 0

    with page.expect_download() as results:
        page.click("#download-results")
    records = [json.loads(line) for line in Path(results.value.path()).read_text().splitlines()]
    assert records == command("tag", "--examples", mine, "--field", "body", docs)
    with page.expect_download() as examples:
        page.click("#download-examples")
    assert command("convert", examples.value.path()) == command("convert", mine)


def test_correcting_undoing_and_the_panels(serve, page, tmp_path):
    mine = tmp_path / "mine.txt"
    wrong = "I cannot play [Fortnite](device) on my [Xbox One](device)\n"
    start = Path("examples/support.txt").read_text() + wrong
    mine.write_text(start)
    page.emulate_media(color_scheme="dark")
    server = serve("--examples", mine, "--text", "examples/requests.txt")
    page.goto(server.url)
    expect(page.locator("#reasons .reason button").first).to_be_visible()
    expect(page.locator("#suspects button").first).to_contain_text("I cannot play Fortnite")
    expect(page.locator("html")).to_have_class("dark")
    shoot(page, "dark")
    suggested = page.locator("#text").text_content()

    page.locator("#suspects button").first.focus()
    press(page, "Enter", "1")
    shoot(page, "correcting")
    press(page, "Enter")
    corrected = start.replace("[Fortnite](device) on", "[Fortnite](game) on")
    assert mine.read_text() == corrected
    expect(page.locator("#text")).to_have_text(suggested)
    expect(page.locator("#scores .headline .up")).to_be_visible()

    press(page, "s")
    expect(page.locator("#text")).not_to_have_text(suggested)
    press(page, "Enter")
    page.locator("#examples button").first.click()
    expect(page.locator("#origin")).to_contain_text("Your example")
    page.click("#remove")
    expect(page.locator("#saved")).to_have_text("Deleted the example")
    assert mine.read_text() == corrected
    page.reload()
    expect(page.locator("#text")).to_be_focused()
    press(page, "u")
    assert mine.read_text().count("\n") == start.count("\n") + 1
    press(page, "u", "u")
    expect(page.locator("#text")).to_have_text(suggested)
    press(page, "Control+z")
    assert mine.read_text() == start

    mine.write_text(start + "half a [mark\n")
    press(page, "Enter")
    expect(page.locator("#trouble")).to_contain_text("mine.txt:18")
    shoot(page, "trouble")
    press(page, "?")
    expect(page.locator("#help")).to_be_visible()
    shoot(page, "help")


def test_edits_from_elsewhere_stand_and_keys_keep_their_types(server, page, mine):
    page.goto(server.url)
    expect(page.locator("#text")).to_be_focused()
    press(page, "t")
    name_type(page, "animal")
    types = page.locator("#types .type").all_text_contents()
    page.reload()
    expect(page.locator("#types .type")).to_have_text(types)

    text = page.locator("#text").text_content()
    press(page, "s", "u")
    assert text in [r["text"] for r in server.ask("GET", "/suggest")["results"]]
    mine.write_text(f"{SEEDS}{text}\n")
    press(page, "Enter")
    expect(page.locator("#trouble")).to_contain_text("labelled elsewhere")
    assert mine.read_text() == f"{SEEDS}{text}\n"

    first, rest = text.split(" ", 1)
    mine.write_text(outside := f"{SEEDS}[{first}](city) {rest}\n")
    press(page, "ArrowRight", "1", "Enter")
    expect(page.locator("#trouble")).to_contain_text("changed elsewhere")
    assert mine.read_text() == outside
    page.locator("#examples button").first.click()
    expect(page.locator("#text mark")).to_have_attribute("data-label", "city")
