import json
from pathlib import Path

import pygame
import pytest

from ringfence.cli import main
from ringfence.playground import app

AWKWARD = [[0.1 + 0.2, -1e-300], [500_000.123456789, 1.234], [1e22, 4_649_776.0], [-0.0, 9e21]]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(play):
    with play.holding("left ctrl"):
        play.hold("s", 0.5)
    return play.window.notice.words


@pytest.mark.parametrize("plane", ["xy", "xz"])
def test_play_and_hull_read_back_the_very_floats(player, monkeypatch, plane):
    assert save(player("ray", AWKWARD, plane=plane)).startswith("Saved 4 points as ")
    read = []
    monkeypatch.setattr(app, "play", lambda scene, points, **_: read.append(points))
    assert main(["play", "ray", "points.csv", "--plane", plane]) == 0
    assert read[0][:, [0, -1]].tolist() == AWKWARD
    assert main(["hull", "points.csv", "--plane", plane, "-o", "hull.geojson"]) == 0
    (feature,) = json.loads(Path("hull.geojson").read_text())["features"]
    assert AWKWARD[2] in feature["geometry"]["coordinates"][0]


def test_no_file_is_ever_replaced_and_the_point_stays_put(player):
    Path("points.csv").write_text("mine")
    Path("points-2.csv").mkdir()
    play = player("ccw")
    probe = play.scene.probe.tolist()
    assert save(play).endswith("points-3.csv")
    play.click((2, -4), to=(3, -3))
    assert save(play).endswith("points-4.csv")
    assert Path("points.csv").read_text() == "mine"
    rows = [Path(f"points-{number}.csv").read_text().split()[2] for number in (3, 4)]
    assert (rows, play.scene.probe.tolist()) == (["2.0,-4.0", "3.0,-3.0"], probe)


def test_a_failure_is_shown_and_the_window_stays_open(player, tmp_path):
    play = player("hull", [(1, 1)])
    tmp_path.rmdir()
    assert save(play) == "points.csv: No such file or directory"
    play.click((1, 1), button=pygame.BUTTON_RIGHT)
    assert save(play) == "there are no points to save"
    assert play.window.is_open
