"""The examples in the README and docs run, and their links lead somewhere."""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from ringfence.cli import main

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text("utf-8")
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
COMMANDS = [
    line
    for text in PAGES.values()
    for line in re.findall(r"^(?:\.venv/bin/)?ringfence (\w+ examples/.*)", text, re.MULTILINE)
]


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def pages_with(pattern):
    pages = [page for page, text in PAGES.items() if pattern in text]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.mark.parametrize("line", COMMANDS)
def test_commands(line):
    assert main(shlex.split(line)) == 0
    for name in re.findall(r"(?:-o|--plot) (\S+)", line):
        assert Path(name).stat().st_size > 1000


@pages_with(">>> ")
def test_python_sessions(page):
    results = doctest.testfile(
        str(page), module_relative=False, encoding="utf-8", optionflags=doctest.ELLIPSIS
    )
    assert results.attempted and not results.failed


@pages_with("\nassert ")
def test_python_blocks_that_assert(page):
    for block in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        exec(block, {})


@pages_with("](")
def test_links(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", PAGES[page])
    assert [target for target in targets if not (page.parent / target).exists()] == []
