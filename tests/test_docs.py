"""Every Python block in the README and the docs runs: a page's blocks in order, beside a `clip.mp4`."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

import phasecast

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8")) and page.name != "export.md"  # the export's own test runs that
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, panned, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phasecast.write("clip.mp4", panned(range(20), (2, -1)), rate=25)
    text, namespace = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback shows the page's own line
        exec(compile(padding + dedent(block[1]), str(page), "exec"), namespace)
