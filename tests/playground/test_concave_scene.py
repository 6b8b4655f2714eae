import numpy as np
import pygame
import pytest

import ringfence as rf
from ringfence.trace.drawing import palette


def test_keys_change_the_ratio_within_its_range(player):
    play, ratios = player("concave", ratio=0.07), []
    for key in "down", "down", "right", "up", "end", "up", "left", "home", "up":
        play.tap(key)
        ratios.append(play.scene.ratio)
        expected = rf.concave_hull(play.scene.points, ratio=ratios[-1])
        assert play.scene.concave.indices.tolist() == expected.indices.tolist()
    assert ratios == [0.02, 0, 0.01, 0.06, 1, 1, 0.99, None, 0.25]
    assert play.caption.badge == "RATIO 0.25"
    play.tap("backspace")
    assert play.scene.ratio == 0.07


def test_the_lake_is_empty_only_with_holes_allowed(player):
    play = player("concave")
    assert play.colour_at((0.5, 0.5)) != palette.BACKGROUND
    play.tap("h")
    assert play.colour_at((0.5, 0.5)) == palette.BACKGROUND
    assert "1 hole" in play.caption.detail


def test_the_outline_follows_edits(player):
    play = player("concave")
    play.click((8, 4), to=(8, -4))
    assert [8, -4] in play.scene.concave.vertices.tolist()
    play.click((8, -4), button=pygame.BUTTON_RIGHT)
    assert not play.scene.concave.covers(8, -4)
    before = play.scene.points
    play.tap("n")
    assert not np.array_equal(play.scene.points, before)
    assert play.scene.concave.area < play.scene.hull.area


@pytest.mark.parametrize("points", [[(1, 1)], [(1, 1), (1, 1), (2, 5)], [(0, 0), (1, 1), (2, 2)]])
def test_points_with_no_triangle(player, points):
    play = player("concave", points)
    assert play.caption.badge == "FLAT"
    for point in points:
        play.click(point, button=pygame.BUTTON_RIGHT)
    assert play.caption.badge == "EMPTY"
