import inspect
import subprocess
import sys

import pytest

import ringfence as rf
from ringfence.cli import main

POINTS, ZONES = {"x": [1], "y": [1]}, [[(0, 0), (9, 0), (0, 9)]]


@pytest.mark.parametrize("job", ["tag", "count", "hull", "visits"])
def test_every_keyword_is_described_and_has_a_flag(job, capsys):
    function = getattr(rf, job)
    with pytest.raises(SystemExit):
        main([job, "--help"])
    flags = capsys.readouterr().out.split()
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            assert f"\n{name}\n    " in function.__doc__
            assert ("--" + name.replace("_", "-") in flags) == (name != "geometry")


@pytest.mark.parametrize(
    "job, keyword, hint",
    [
        ("tag", "feilds", "Did you mean fields=?"),
        ("tag", "crs", "points_crs="),
        ("count", "prefix", "It belongs to rf.tag()."),
        ("visits", "max_distance", "It belongs to rf.tag() and rf.count()."),
        ("count", "plot", "Only the command"),
    ],
)
def test_an_unknown_keyword_names_the_function_and_the_likely_option(job, keyword, hint):
    with pytest.raises(rf.InputError) as raised:
        getattr(rf, job)(POINTS, ZONES, **{keyword: "a"})
    assert isinstance(raised.value, TypeError)
    assert f"rf.{job}() has no option {keyword}=" in str(raised.value)
    assert hint in str(raised.value)


def test_options_cannot_be_given_by_position():
    with pytest.raises(TypeError, match=r"rf.tag\(\) takes table and zones, and then only"):
        rf.tag(POINTS, ZONES, "name")


@pytest.mark.parametrize(
    "name, value",
    [("shape", "blob"), ("threads", "0"), ("delimiter", "ab"), ("percent", "0"), ("ratio", "2")],
)
def test_a_flag_and_its_keyword_are_refused_in_the_same_words(name, value, capsys):
    with pytest.raises(rf.InputError, match=f"^{name}= must be") as raised:
        rf.hull(POINTS, **{name: value})
    assert main(["hull", "points.csv", f"--{name}", value]) == 2
    expected = str(raised.value).replace(f"{name}=", f"--{name}")
    assert capsys.readouterr().err.startswith(f"ringfence: {expected.partition(', not')[0]}")


def test_help_loads_neither_numpy_nor_arrow():
    command = [sys.executable, "-X", "importtime", "-m", "ringfence", "tag", "--help"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "argparse" in imports
    assert not {"numpy", "pyarrow"} & set(imports)


def test_an_option_for_files_is_not_passed_over_in_silence():
    with pytest.warns(rf.Note, match="delimiter= is for a file"):
        rf.tag(POINTS, ZONES, delimiter=";")
