import numpy as np
import pygame
import pytest

from ringfence import Location
from ringfence.trace.drawing import palette


@pytest.mark.parametrize(
    ("keys", "direction"),
    [
        (("left", "a"), (-1, 0)),
        (("right", "d"), (1, 0)),
        (("up", "w"), (0, 1)),
        (("down", "s"), (0, -1)),
    ],
)
def test_keys_move_the_point_while_they_are_held(player, keys, direction):
    play = player("ray")
    for key in keys:
        before = play.scene.probe
        play.hold(key, 0.1)
        assert np.sign(play.scene.probe - before).tolist() == list(direction)
    assert not play.wait(0.1)


def test_the_point_stays_on_the_stage(player):
    play = player("ray")
    play.hold("left", 60)
    assert play.sees([play.scene.probe])
    play.click((0, 0), to=(900, 900))
    assert play.sees([play.scene.probe])


def test_the_picture_follows_the_verdict(player):
    play = player("ray")
    assert play.caption[::2] == (
        "INSIDE",
        "The ray crosses 3 edges, an odd number, so the point is inside.",
    )
    translucent = play.colour_at((-3.5, -1.5))
    assert play.colour_at(play.scene.probe - 0.08) != palette.RED

    play.click((-8, 0.5))
    assert "4 edges, an even number, so the point is outside" in play.caption.sentence
    assert sum(play.colour_at((-3.5, -1.5))) > sum(translucent)
    assert play.colour_at(play.scene.probe - 0.08) == palette.RED

    play.click((6.02, 2.01))
    assert play.caption.badge == "BOUNDARY"
    assert play.colour_at((3, -4)) == palette.YELLOW


def test_tapping_across_an_edge_passes_through_the_boundary(player):
    play = player("ray")
    play.click((1.2, 1.3))
    seen = []
    for _ in range(8):
        play.tap("right")
        seen.append(play.scene.cast.location)
    assert list(dict.fromkeys(seen)) == [Location.INSIDE, Location.BOUNDARY, Location.OUTSIDE]


def test_a_ray_through_a_vertex_is_explained(player):
    play = player("ray")
    play.click((-8, -1.02))
    assert play.scene.probe[1] == -1
    assert "meets a vertex" in play.caption.detail


@pytest.mark.parametrize("scene", ["ray", "ccw"])
def test_a_vertex_is_dragged_and_reset(player, scene):
    play = player(scene)
    first, probe = play.scene.points[0].tolist(), play.scene.probe.tolist()
    play.click(first, to=(-7, -4))
    play.post(pygame.MOUSEMOTION, pos=play.pixel((0, 0)))
    assert play.scene.polygon.edges[0, :2].tolist() == [-7, -4]
    assert play.scene.probe.tolist() == probe
    play.tap("backspace")
    assert play.scene.points[0].tolist() == first


@pytest.mark.parametrize(("plane", "left"), [(None, 1), ("xz", -1)])
def test_edges_are_coloured_by_sign(player, plane, left):
    play = player("ccw", plane=plane)
    play.click((0, -4.6))
    assert play.scene.test.signs == (-left, *[left] * 5)
    assert play.caption.sentence == "The point is left of 5 edges and right of 1, so it is outside."
    assert play.colour_at((-2, -4)) == (palette.PINK if left > 0 else palette.GREEN)


def test_a_dent_shows_the_test_going_wrong(player):
    play = player("ccw")
    play.click((4, 3), to=(1, 1))
    assert play.caption.badge == "NOT CONVEX"
    play.click((-1.5, 2.8))
    assert play.caption[::2] == ("WRONG", "The signs say outside, but the point is inside.")


def test_a_polygon_may_be_dragged_flat(player):
    play = player("ccw", [(0, 0), (4, 0), (0, 4)])
    play.click((0, 4), to=(4, 0))
    play.click((0, 0), to=(4, 0))
    assert play.scene.cast.location is Location.OUTSIDE


def test_scenes_switch_by_key_or_tab_and_keep_their_state(player):
    play = player("ray")
    play.click((-8, 3))
    play.tap("3")
    assert play.window.current == "hull"
    play.post(pygame.MOUSEBUTTONDOWN, pos=play.window.layout.tabs["ccw"].at((0.5, 0.5)), button=1)
    assert play.window.current == "ccw"
    play.tap("1")
    assert play.scene.cast.location is Location.OUTSIDE


@pytest.mark.parametrize(
    ("spot", "row"),
    [((2, -0.3), 1), ((2.5, 2.5), 2), ((-0.5, 2), 3), ((4.2, -0.2), 1), ((4.4, 0.1), 2)],
)
def test_a_new_vertex_goes_into_the_edge_that_faces_it(player, spot, row):
    play = player("ray", [(0, 0), (4, 0), (0, 4)])
    probe = play.scene.probe.tolist()
    play.scroll((2, 2), -2)
    with play.holding("left shift"):
        play.click(spot)
    assert play.scene.points[row] == pytest.approx(spot, abs=0.03)
    assert (len(play.scene.polygon.edges), play.scene.probe.tolist()) == (4, probe)


def test_a_new_vertex_is_held_and_changes_the_answer(player):
    play = player("ccw")
    with play.holding("left shift"):
        play.click((0, -4), to=(1, 1))
    assert play.scene.points[1].tolist() == [1, 1]
    assert play.scene.cast.location is Location.OUTSIDE


def test_vertices_are_removed_down_to_a_triangle(player):
    play = player("ray", [(0, 0), (4, 0), (4, 4), (0, 4)])
    for point in (2, 2), (4, 4), (0, 0):
        play.click(point, button=pygame.BUTTON_RIGHT)
    assert play.scene.points.tolist() == [[0, 0], [4, 0], [0, 4]]
    assert play.scene.cast.location is Location.BOUNDARY
    assert "at least 3" in play.window.notice.words
    assert play.wait(60)
    assert play.window.notice is None
