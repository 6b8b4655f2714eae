"""The window: events change the scenes, and the current one is drawn."""

import os
from collections.abc import Callable
from functools import partial

import numpy as np
import pygame

from ringfence.errors import InputError, Option
from ringfence.playground.canvas import DESIGN_SIZE, Canvas, forget_fonts
from ringfence.playground.hull_painter import hull_hints, paint_hull
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.layout import Layout, draw_footer, draw_grid, draw_header
from ringfence.playground.probe_painters import HINTS, paint_ccw, paint_ray
from ringfence.playground.probe_scenes import ProbeScene
from ringfence.playground.scenes import Scenes, rehearse

SMALLEST_SIZE = (840, 540)
FRAMES_A_SECOND = 60
# In board units: a held key's speed in a second, and the jump of a short tap.
SPEED, TAP = 4.5, 1 / 16

SCENE_KEYS = {pygame.K_1: "ray", pygame.K_2: "ccw", pygame.K_3: "hull"}
DIRECTIONS = {
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), (-1, 0)),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), (1, 0)),
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (0, 1)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (0, -1)),
}


class Window:
    def __init__(self, scenes: Scenes, current: str) -> None:
        self.scenes, self.current = scenes, current
        self.layout = Layout(DESIGN_SIZE)
        self.is_open = True
        self._held_keys: set[int] = set()
        self._dragging = False

    @property
    def scene(self) -> ProbeScene | HullScene:
        return getattr(self.scenes, self.current)

    def run(self) -> None:
        """Show the window until it is closed."""
        try:
            _open_display()
            rehearse()
            pygame.font.init()
            screen = pygame.Window("Ringfence", DESIGN_SIZE, resizable=True)
            screen.minimum_size = SMALLEST_SIZE
            pygame.key.set_repeat(300, 60)
            clock, stale = pygame.time.Clock(), True
            while self.is_open:
                if stale:
                    self.draw(screen.get_surface())
                    screen.flip()
                stale = self.update(min(clock.tick(FRAMES_A_SECOND) / 1000, 0.1))
        finally:
            forget_fonts()
            pygame.quit()

    def update(self, seconds: float) -> bool:
        """Take the waiting events and let time pass. Returns whether to draw again."""
        events = pygame.event.get()
        for event in events:
            self._handle(event)
        scene = self.scene
        if isinstance(scene, HullScene):
            moving = scene.playing
            scene.advance(seconds)
        else:
            held = [DIRECTIONS[key] for key in self._held_keys & DIRECTIONS.keys()]
            heading = np.sign(np.sum(held, axis=0))
            moving = bool(heading.any())
            if moving:
                scene.nudge(heading * (SPEED * seconds / np.hypot(*heading)))
        return moving or bool(events)

    def draw(self, surface: pygame.Surface) -> None:
        self.layout = layout = Layout(surface.get_size())
        canvas, scene = Canvas(surface), self.scene
        draw_grid(canvas, layout)
        if isinstance(scene, HullScene):
            caption, hints = paint_hull(canvas, layout, scene), hull_hints(scene)
        else:
            paint = paint_ray if self.current == "ray" else paint_ccw
            caption, hints = paint(canvas, layout, scene), HINTS
        draw_header(canvas, layout, self.current, caption)
        draw_footer(canvas, layout, hints)

    def picture(self, size: tuple[int, int] = DESIGN_SIZE) -> pygame.Surface:
        """The present frame, drawn with no display."""
        pygame.font.init()
        surface = pygame.Surface(size, depth=32)
        self.draw(surface)
        return surface

    def _handle(self, event: pygame.Event) -> None:
        match event.type:
            case pygame.QUIT | pygame.WINDOWCLOSE:
                self.is_open = False
            case pygame.KEYDOWN:
                self._press_key(event.key, repeated=event.key in self._held_keys)
                self._held_keys.add(event.key)
            case pygame.KEYUP:
                self._held_keys.discard(event.key)
            case pygame.MOUSEBUTTONDOWN:
                self._press_button(event.button, event.pos)
            case pygame.MOUSEMOTION if self._dragging:
                self.scene.drag(self.layout.spot(event.pos))
            case pygame.MOUSEBUTTONUP if event.button == pygame.BUTTON_LEFT:
                self._let_go()

    def _press_key(self, key: int, *, repeated: bool) -> None:
        scene = self.scene
        if key == pygame.K_ESCAPE:
            self.is_open = False
        elif key in SCENE_KEYS:
            self._switch_to(SCENE_KEYS[key])
        elif key == pygame.K_BACKSPACE:
            self._let_go()
            scene.reset()
        elif isinstance(scene, ProbeScene):
            if key in DIRECTIONS and not repeated:
                scene.nudge(TAP * np.array(DIRECTIONS[key]))
        elif key in DIRECTIONS:
            across, up = DIRECTIONS[key]
            if across:
                scene.step(across)
            else:
                scene.deepen(up)
        elif not repeated and (action := _hull_actions(scene).get(key)):
            action()

    def _press_button(self, button: int, pixel: tuple[int, int]) -> None:
        scene, spot = self.scene, self.layout.spot(pixel)
        if not self.layout.stage.collidepoint(pixel):
            for name, tab in self.layout.tabs.items():
                if button == pygame.BUTTON_LEFT and tab.collidepoint(pixel):
                    self._switch_to(name)
        elif button == pygame.BUTTON_LEFT:
            scene.press(spot)
            self._dragging = True
        elif button == pygame.BUTTON_RIGHT and isinstance(scene, HullScene):
            scene.remove(spot)

    def _switch_to(self, name: str) -> None:
        self._let_go()
        self.current = name

    def _let_go(self) -> None:
        self.scene.release()
        self._dragging = False


def _open_display() -> None:
    mend = "use ", Option("screenshot", "out.png"), " to save a picture instead"
    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(f"cannot open a window ({error}): ", *mend) from error
    # With no display, SDL falls back on a driver whose window nobody could see or close.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.getenv("SDL_VIDEODRIVER"):
        raise InputError("there is no display to open a window on: ", *mend)


def _hull_actions(scene: HullScene) -> dict[int, Callable[[], None]]:
    return {
        pygame.K_SPACE: scene.play_or_pause,
        pygame.K_HOME: partial(scene.go_to, 0),
        pygame.K_END: partial(scene.set_depth, None),
        pygame.K_n: scene.scatter,
        pygame.K_b: partial(scene.toggle, "box"),
        pygame.K_r: partial(scene.toggle, "rectangle"),
        pygame.K_c: partial(scene.toggle, "circle"),
    }
