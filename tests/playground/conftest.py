import contextlib

import pygame
import pytest

from ringfence.playground.scenes import make_scenes
from ringfence.playground.window import Window


class Player:
    """Works a window through SDL's own event queue, and draws a frame after each event."""

    def __init__(self, scene, points=None, *, plane=None, depth=None, ratio=None, size=(1200, 780)):
        self.window = Window(make_scenes(scene, points, plane, depth, ratio), scene)
        self.size = size
        self.wait(0)

    @property
    def scene(self):
        return self.window.scene

    def wait(self, seconds):
        changed = self.window.update(seconds)
        self.frame = self.window.picture(self.size)
        return changed

    def post(self, kind, **fields):
        pygame.event.post(pygame.Event(kind, fields))
        self.wait(0)

    def tap(self, *names):
        for name in names:
            self.hold(name, 0)

    def hold(self, name, seconds):
        key = pygame.key.key_code(name)
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=key))
        self.window.update(seconds)
        self.post(pygame.KEYUP, key=key)

    def pixel(self, point):
        x, y = self.window.layout.stage(self.scene.board).pixels(point)
        return round(x), round(y)

    def sees(self, points):
        return self.window.layout.box.covers([self.pixel(point) for point in points]).all()

    @property
    def caption(self):
        return self.window.caption

    @contextlib.contextmanager
    def holding(self, name):
        self.post(pygame.KEYDOWN, key=pygame.key.key_code(name))
        yield
        self.post(pygame.KEYUP, key=pygame.key.key_code(name))

    def scroll(self, point, notches):
        self.post(pygame.MOUSEMOTION, pos=self.pixel(point))
        self.post(pygame.MOUSEWHEEL, y=notches)

    def colour_at(self, point):
        return tuple(self.frame.get_at(self.pixel(point)))[:3]

    def click(self, point, *, to=None, button=pygame.BUTTON_LEFT):
        self.post(pygame.MOUSEBUTTONDOWN, pos=self.pixel(point), button=button)
        if to is not None:
            self.post(pygame.MOUSEMOTION, pos=self.pixel(to))
        self.post(pygame.MOUSEBUTTONUP, pos=(0, 0), button=button)


@pytest.fixture
def player(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    pygame.event.clear()
    yield Player
    pygame.display.quit()
