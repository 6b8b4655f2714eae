import numpy as np
import pygame
import pytest

import ringfence as rf
from ringfence.playground.hull_scene import SHAPE_COLOURS
from ringfence.trace.drawing import palette

KITE = [(0, 0), (8, 0), (4, 2), (0, 6)]


def stack(play):
    return play.scene.scan.stack_after(play.scene.steps_shown)


def test_the_hull_follows_points_added_dragged_and_removed(player):
    play = player("hull")
    start = stack(play)
    play.click((7, 0))
    assert 16 in stack(play)
    play.click((7, 0), to=(1, 0))
    assert (play.scene.points[16].tolist(), stack(play)) == ([1, 0], start)
    play.click((-1, -4), button=pygame.BUTTON_RIGHT)
    assert stack(play) == rf.convex_hull(play.scene.points).indices.tolist()
    assert len(play.scene.points) == 16


def test_stepping_forwards_and_backwards(player):
    play = player("hull", KITE)
    play.tap("home")
    assert play.caption.badge == "SORT"
    stacks = []
    for key in ["right"] * 6 + ["left"] * 2:
        play.tap(key)
        stacks.append(stack(play))
    assert stacks == [[0], [0, 1], [0, 1, 2], [0, 1], [0, 1, 3], [0, 1, 3], [0, 1], [0, 1, 2]]
    play.tap("right")
    assert play.caption[::2] == (
        "POP",
        "Points 1, 2, 3 turn right, so 2 would be a dent and is popped.",
    )


def test_a_scan_stepped_to_its_end_stays_closed_through_edits(player):
    play = player("hull", KITE)
    play.tap(*["right"] * 5)
    play.click((1, 1))
    assert (play.scene.closed, stack(play)) == (True, [0, 1, 3])


def test_the_line_is_open_until_the_scan_is_done(player):
    play = player("hull", KITE, depth=3)
    assert (stack(play), play.caption.badge) == ([0, 1, 2], "DEPTH 3")
    assert play.colour_at((4, 0)) == palette.GREEN != play.colour_at((2, 1))
    play.tap("up")
    assert (play.scene.depth, play.colour_at((0, 3))) == (4, palette.GREEN)


def test_depth_runs_from_one_to_no_limit(player):
    play = player("hull", KITE)
    depths = []
    for key in ["up", "down", "down", "up", "up", "up", "up", "end"]:
        play.tap(key)
        depths.append(play.scene.depth)
    assert depths == [1, None, 2, 3, 4, None, 1, None]


def test_playing_pauses_and_ends_on_the_hull(player):
    play = player("hull", KITE)
    play.tap("space")
    assert play.wait(1)
    play.tap("space")
    assert not play.wait(5)
    assert play.scene.steps_shown == 3
    play.tap("space")
    play.wait(5)
    assert (play.scene.playing, play.caption.badge) == (False, "HULL")


@pytest.mark.parametrize("shape", SHAPE_COLOURS)
def test_shapes_toggle_once_however_long_the_key_is_held(player, shape):
    def shown():
        return (pygame.surfarray.array3d(play.frame) == SHAPE_COLOURS[shape]).all(axis=2).sum()

    play = player("hull")
    before = shown()
    play.post(pygame.KEYDOWN, key=ord(shape[0]))
    play.tap(shape[0])
    assert shown() > before + 500
    play.tap(shape[0])
    assert shown() == before


def test_every_point_can_be_removed_in_mid_scan(player):
    play = player("hull", KITE)
    play.tap("b", "r", "c", "left")
    for point in KITE:
        play.click(point, button=pygame.BUTTON_RIGHT)
    play.tap("space", "right", "left", "up", "down", "down")
    assert play.caption.badge == "EMPTY"
    play.tap("end", "n")
    assert len(play.scene.hull) >= 3


@pytest.mark.parametrize(
    "points",
    [
        np.add(KITE, (500_000, 4_649_776)),
        np.array(KITE) * 5e-324,
        (np.array(KITE) - 4) * 4e307,
        np.array(KITE) + 2.0**53 - 8,
        [(0, 0), (0, 0)],
        [(1, 1), (2, 2), (3, 3)],
        np.random.default_rng(0).normal(size=(300, 2)),
    ],
    ids=["utm", "subnormal", "huge", "last bits", "one place", "collinear", "many"],
)
@pytest.mark.filterwarnings("error")
def test_random_play_keeps_the_hull_right_and_on_the_stage(player, points):
    play, random = player("hull", points), np.random.default_rng(0)
    assert play.sees(points)
    play.tap("b", "r", "c")
    for _ in range(25):
        play.tap(random.choice([*"12334f", "left", "right", "up", "down", "space"]))
        pygame.event.post(pygame.Event(pygame.MOUSEWHEEL, y=random.integers(-30, 40)))
        if random.random() < 0.3:
            play.scene.add(random.uniform(-4, 4, 2))
        for kind in pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION:
            play.post(kind, pos=random.integers(0, play.size).tolist(), button=1)
    play.tap("3", "end")
    assert play.scene.hull.indices.tolist() == stack(play)
