"""The manual's examples run and print what it shows, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ringfence.cli import main
from ringfence.cli.arguments import EXAMPLES, parse_arguments

ROOT = Path(__file__).parents[1]
PAGES = {
    page: page.read_text("utf-8")
    for page in [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
SPARK = ROOT / "docs/how-to/spark.md"  # It needs Java, so `make test-spark` runs it.
BLOCK = re.compile(r"^```(sh|console|pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These set up a machine. The targets and extras that they name are checked instead.
SET_UP = re.compile(r"(\w+=\S+ )?(make|pip|pyinstaller) ")


def pages_with(pattern):
    pages = [page for page, text in PAGES.items() if re.search(pattern, text)]
    return [pytest.param(page, id=page.relative_to(ROOT).as_posix()) for page in pages]


def run_pipeline(line):
    piped = b""
    for command in line.split(" |\n"):
        words = [sys.executable, "-m", *shlex.split(command)]
        piped = subprocess.run(words, input=piped, stdout=subprocess.PIPE, check=True).stdout


def run_command(line, capfd):
    """Run a line as a shell would, and return what it printed."""
    program, *words = shlex.split(line)
    if program == "head":
        _, count, name = words
        return "".join(Path(name).read_text("utf-8").splitlines(keepends=True)[: int(count)])
    assert program == "ringfence"
    capfd.readouterr()
    if "|" in words:
        run_pipeline(line)
    else:
        try:
            status = main(words)
        except SystemExit as exit:
            status = exit.code
        assert status == 0, line
    for name in re.findall(r" (?:-o|--plot) (\S+)", line):
        written = next(Path(name).iterdir()) if Path(name).is_dir() else Path(name)
        assert written.stat().st_size > 100
    return re.sub(r"Compiling Ringfence.*\n", "", "".join(capfd.readouterr()))


def check_console(block, capfd):
    for line, shown in re.findall(r"^\$ (.*)\n((?:[^$\n].*\n)*)", block, re.MULTILINE):
        printed = run_command(line, capfd)
        shown = re.sub(r" in [\d.]+ s\.", " in ... s.", shown)
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def check_session(block, names, page):
    session = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), 0)
    report = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS)
    results = runner.run(session, out=report.append, clear_globs=False)
    assert results.attempted and not results.failed, "".join(report)
    names.update(session.globs)


def close_windows_after_a_frame(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    frames = iter([[]])
    monkeypatch.setattr(
        pygame.event, "get", lambda: next(frames, [pygame.event.Event(pygame.QUIT)])
    )


@pytest.mark.parametrize("page", [each for each in pages_with(BLOCK) if SPARK not in each.values])
def test_a_reader_can_follow_the_page(page, tmp_path, monkeypatch, capfd):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    if re.search(r"^(import pygame|ringfence play)", PAGES[page], re.MULTILINE):
        close_windows_after_a_frame(monkeypatch)
    names = {}
    for language, block in BLOCK.findall(PAGES[page]):
        if language == "console":
            check_console(block, capfd)
        elif language == "sh":
            for line in re.split(r"(?<!\|)\n", block.strip()):
                if not SET_UP.match(line):
                    run_command(line, capfd)
        elif ">>> " in block:
            check_session(block, names, page)
        else:
            exec(block, names)


def test_the_targets_and_extras_exist():
    text = "\n".join(PAGES.values())
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text("utf-8"), re.MULTILINE)
    assert set(re.findall(r"(?:`|^)make ([\w-]+)", text, re.MULTILINE)) - set(targets) == set()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = re.findall(r"`(\w+)` extra\b", text) + re.findall(r'"\.\[([\w,]+)\]"', text)
    assert set(",".join(extras).split(",")) - set(project["optional-dependencies"]) == set()


def test_the_reference_of_the_commands_is_current():
    script = runpy.run_path(str(ROOT / "docs/scripts/commands.py"))
    assert PAGES[script["PAGE"]] == script["page"](), "run python docs/scripts/commands.py"


@pytest.mark.parametrize("command", EXAMPLES)
def test_help_starts_with_examples_that_parse(command, capsys):
    with pytest.raises(SystemExit):
        parse_arguments([command, "--help"])
    first_lines = capsys.readouterr().out.splitlines()[:4]
    assert f"  ringfence {command} {EXAMPLES[command][0]}" in first_lines
    for example in EXAMPLES[command]:
        assert parse_arguments([command, *shlex.split(example)]).command == command


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", pages_with(r"\]\("))
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_map_of_the_code_names_files_that_exist():
    folders = ("src/ringfence", "tests", "docs", "benchmarks", "scripts")
    files = [path.as_posix() for folder in folders for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", PAGES[ROOT / "docs/development.md"])
    assert named
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []
