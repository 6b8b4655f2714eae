"""Which programs a PyInstaller bundle carries Arrow, GDAL and PROJ for."""

from pathlib import Path

import pytest

from ringfence.__pyinstaller.usage import why_maps_are_needed


@pytest.mark.parametrize(
    ("source", "use"),
    [
        ("import ringfence as rf; rf.Zones([rf.Polygon(a)]).count(b); [].count(1)", None),
        ("from ringfence import Trigger, Zones; Trigger(Zones([p for p in a]))", None),
        ("import ringfence as rf; rf.read_zones('a.shp')", "read_zones"),
        ("import ringfence; ringfence.count(a, b)", "count"),
        ("from ringfence import tag as label", "tag"),
        ("from ringfence import *", "*"),
        ("from ringfence.cli import main", "main"),
        ("import ringfence.cli", "ringfence.cli"),
        ("import ringfence as rf; rf.Polygon(a, crs=4326)", "crs="),
        ("import ringfence as rf; rf.Zones(a)", "Zones of something other than a list in brackets"),
    ],
)
def test_a_use_of_maps_is_named(source, use, tmp_path):
    (tmp_path / "game.py").write_text(source)
    assert why_maps_are_needed([tmp_path / "game.py"]) == (use and f"game.py uses {use}")


def test_a_program_that_cannot_be_read_gets_everything():
    assert why_maps_are_needed([]) and why_maps_are_needed(["game.pyc"])


def test_the_example_game_needs_none():
    assert why_maps_are_needed([Path(__file__).parents[2] / "examples/zones_game.py"]) is None
