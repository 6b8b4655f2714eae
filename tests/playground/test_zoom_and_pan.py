import math

import numpy as np
import pygame
import pytest

from ringfence import Location
from ringfence.trace.drawing import palette

UTM = np.add([(0, 0), (800, 0), (400, 200), (0, 600)], (500_000, 4_649_776))


@pytest.mark.parametrize("scene", ["ray", "ccw", "hull", "concave"])
def test_the_wheel_zooms_about_the_mouse_and_f_fits(player, scene):
    play = player(scene, UTM)
    before = [play.pixel(point) for point in UTM]
    play.scroll(UTM[2], 8)
    after = [play.pixel(point) for point in UTM]
    assert after[2] == pytest.approx(before[2], abs=2)
    assert math.dist(*after[:2]) == pytest.approx(4 * math.dist(*before[:2]), rel=0.01)
    assert not play.sees(UTM)
    play.tap("f")
    assert [play.pixel(point) for point in UTM] == before
    assert play.scene.points.tolist() == UTM.tolist()


@pytest.mark.parametrize("button", [pygame.BUTTON_RIGHT, pygame.BUTTON_MIDDLE])
def test_a_drag_from_a_point_pans_and_removes_nothing(player, button):
    play = player("hull")
    target = play.pixel((2, -2))
    play.click((-1, -4), to=(2, -2), button=button)
    assert (play.pixel((-1, -4)), len(play.scene.points)) == (target, 16)


def test_keys_zoom_and_pan_and_leave_the_point_alone(player):
    play = player("ray")
    probe, (x, y) = play.scene.probe.tolist(), play.pixel((0, 0))
    play.tap("=", "=", "-")
    with play.holding("left shift"):
        play.hold("right", 1)
    assert play.scene.board.zoom == pytest.approx(2**0.25)
    assert play.pixel((0, 0))[0] < x
    assert (play.pixel((0, 0))[1], play.scene.probe.tolist()) == (y, probe)
    play.tap("up")
    assert math.dist(play.scene.probe, probe) < 0.1
    play.tap("backspace")
    assert play.pixel((0, 0)) == (x, y)


def test_zooming_in_tells_close_points_apart(player):
    play = player("hull", [(0, 0), (2**-10, 0), (8, 0), (0, 8)])
    for _ in range(5):
        play.scroll((0, 0), 8)
    play.click((2**-10, 0), button=pygame.BUTTON_RIGHT)
    assert play.scene.points.tolist() == [[0, 0], [8, 0], [0, 8]]


def test_the_deepest_zoom_still_draws_an_edge_and_the_point_clings_to_it(player):
    play = player("ray")
    for _ in range(25):
        play.scroll((6, 2), 4)
    assert play.scene.board.zoom == 2**20
    play.click((6, 2))
    assert play.scene.cast.location is Location.BOUNDARY
    assert play.colour_at((6 - 2**-20, 2 + 2**-19)) == palette.YELLOW
    assert play.colour_at((6 - 2**-19, 2 - 2**-19)) == palette.SOLID


def test_a_dragged_point_clings_to_round_coordinates(player):
    play = player("hull", UTM)
    play.click(UTM[2], to=(500_226, 4_650_049))
    assert play.scene.points[2].tolist() == [500_224, 4_650_048]
