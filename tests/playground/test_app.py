import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pygame
import pytest

import ringfence
from ringfence.errors import InputError, MissingExtraError
from ringfence.playground.app import play
from ringfence.playground.scenes import MAX_POINTS, make_scenes

DENTED = [(0, 0), (8, 0), (4, 2), (0, 6)]

# The real loop, in a fresh process: every scene and key, a resize, and Escape.
SESSION = """
import pygame
from ringfence.native.compiler import Kernel
from ringfence.playground.app import play

keys = [*"23brcn", "space", "right", "up", "end", *"4hn=f", "up", "home", "1", "left", "escape"]
sizes, late = set(), []
compile_kernel = Kernel.compile

def watched_compile(kernel):
    if windows and kernel._entry is None:
        late.append(kernel._function.__name__)
    return compile_kernel(kernel)

class ScriptedWindow(pygame.Window):
    def get_surface(self):
        windows.append(self)
        return super().get_surface()

    def flip(self):
        super().flip()
        sizes.add(self.get_surface().size)
        self.size = (1000, 900)
        pygame.event.post(pygame.Event(pygame.MOUSEBUTTONDOWN, pos=(200, 300), button=1))
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.key.key_code(keys.pop(0))))

windows = []
Kernel.compile, pygame.Window = watched_compile, ScriptedWindow
play("ray")
print(sorted(sizes), late, keys)
"""


def run(code, **variables):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment["PYTHONPATH"] = str(Path(ringfence.__file__).parents[1])
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=environment | variables, capture_output=True, text=True, timeout=600
    )


def test_the_window_resizes_and_no_frame_waits_for_the_compiler():
    result = run(SESSION, SDL_VIDEODRIVER="dummy")
    assert result.stdout.endswith("[(1000, 900), (1200, 780)] [] []\n"), result.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_names_the_screenshot_option():
    result = run("from ringfence.playground.app import play; play('ray')")
    assert "InputError" in result.stderr
    assert "screenshot=" in result.stderr


def test_each_scene_saves_its_own_screenshot_without_a_display(tmp_path):
    pictures = set()
    for scene in "ray", "ccw", "hull", "concave":
        play(scene, screenshot=tmp_path / "shot.png")
        picture = pygame.image.load(tmp_path / "shot.png")
        assert picture.size == (1200, 780)
        pictures.add(pygame.image.tobytes(picture, "RGB"))
    assert len(pictures) == 4
    assert not pygame.display.get_init()


def test_a_missing_pygame_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(MissingExtraError, match=r"\[play\]"):
        play("ray")


@pytest.mark.parametrize(
    ("scene", "options", "message"),
    [
        ("rays", {}, "ray, ccw, hull and concave"),
        ("hull", {"depth": 0}, "depth must be"),
        ("concave", {"ratio": 2}, "from 0 to 1"),
        ("hull", {"save": "points.txt"}, r"end in \.csv"),
        ("hull", {"save": "absent/points.csv"}, "no folder absent"),
        ("hull", {"points": []}, "no points"),
        ("hull", {"points": [(0, 0, 0)]}, "plane="),
        ("hull", {"points": [(0, 0), (1, np.nan)]}, "point 1 is not finite"),
        ("hull", {"points": np.zeros((MAX_POINTS + 1, 2))}, "up to 100,000"),
        ("ray", {"points": [(0, 0), (1, 1), (0, 0)]}, "at least 3"),
        ("ray", {"screenshot": "shot.jpg"}, r"end in \.png"),
    ],
)
def test_bad_input_is_named(scene, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        play(scene, **{"screenshot": tmp_path / "shot.png"} | options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("first", "sizes"), [("ray", (4, 3)), ("ccw", (4, 4)), ("hull", (3, 3)), ("concave", (3, 3))]
)
def test_the_other_scenes_make_do_with_the_hull(first, sizes):
    scenes = make_scenes(first, [*DENTED, DENTED[0]], None, None)
    assert (len(scenes.ray.points), len(scenes.ccw.points)) == sizes


def test_unity_positions_are_seen_from_above():
    scenes = make_scenes("hull", [(x, 50, z) for x, z in DENTED], "xz", None)
    assert scenes.hull.points.tolist() == [list(point) for point in DENTED]
    assert scenes.hull.scan.stack.tolist() == [0, 3, 1]


@pytest.mark.parametrize("size", [(840, 540), (840, 1400), (2560, 600), (3840, 2160)])
def test_the_mouse_finds_a_vertex_at_any_window_size(player, size):
    game = player("ccw", size=size)
    game.click((2, -4), to=(3, -3))
    assert game.scene.points[1].tolist() == [3, -3]
