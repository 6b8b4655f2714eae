import doctest
import re
import shlex
from pathlib import Path

import pytest

from ringfence.cli import main

RECIPES = Path(__file__).parents[2] / "docs" / "recipes.md"


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch, examples):
    (tmp_path / "examples").symlink_to(examples.parent)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("line", re.findall(r"^ringfence (.*)", RECIPES.read_text("utf-8"), re.M))
def test_command(line):
    assert main(shlex.split(line)) == 0
    for name in re.findall(r"(?:-o|--plot) (\S+)", line):
        assert Path(name).stat().st_size > 1000


def test_python():
    results = doctest.testfile(str(RECIPES), module_relative=False, encoding="utf-8")
    assert (results.failed, results.attempted > 10) == (0, True)
