"""The Python of the README and of docs/python.md, in a Jupyter kernel with the default model."""

import re
import shutil
from pathlib import Path

import pytest
import spacy
from conftest import NEWS
from jupyter_client.manager import start_new_kernel


@pytest.fixture
def run_cell(tmp_path):
    shutil.copytree("examples", tmp_path / "examples")
    # Presidio would download this model of spaCy's. It takes a folder of that name in its place.
    spacy.blank("en").to_disk(tmp_path / "en_core_web_lg")
    manager, client = start_new_kernel(cwd=str(tmp_path))

    def run(code, interrupt_at=None):
        outputs = []

        def keep(message):
            outputs.append(message["content"])
            if interrupt_at and interrupt_at in message["content"].get("text", ""):
                manager.interrupt_kernel()

        reply = client.execute_interactive(code, output_hook=keep, timeout=600)["content"]
        assert reply.get("ename") == (interrupt_at and "KeyboardInterrupt"), (code, reply)
        return outputs

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_pages_code_runs_and_prints_what_it_says(run_cell, page):
    """A block of text straight after a block of code is what that prints."""
    pattern = r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?"
    cells = re.findall(pattern, Path(page).read_text(encoding="utf-8"), re.M | re.S)
    assert any(printed for _, printed in cells)
    for code, printed in cells:
        out = "".join(o["text"] for o in run_cell(code) if o.get("name") == "stdout")
        assert not printed or out == printed


def test_a_notebook_shows_results_and_progress_and_can_interrupt(run_cell, tmp_path):
    outputs = run_cell("import exner\nexner.Tagger(types=['city']).tag('We flew to Oslo')")
    [html] = [output["data"]["text/html"] for output in outputs if "data" in output]
    assert re.search(r"<mark[^>]*>Oslo<bdi[^>]*>city<", html)
    tiny = Path("tests/fixtures/tiny").resolve()
    run_cell(f"exner.train({NEWS!r}, out='run', model='{tiny}', steps=10**6)", "\rtraining ")
    assert (tmp_path / "run/last.h5").exists()
