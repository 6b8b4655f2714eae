"""The window: it shows the current scene, and passes it the keys and the mouse."""

import math
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pygame

from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, Option, counted
from ringfence.playground.layout import DESIGN_SIZE, Layout, draw_footer, draw_header, draw_notice
from ringfence.playground.scene import Scene
from ringfence.playground.scenes import Scenes, rehearse
from ringfence.trace.drawing import gif, palette
from ringfence.trace.drawing.canvas import CENTRE, Canvas
from ringfence.trace.drawing.caption import Caption, literal
from ringfence.trace.drawing.pygame_canvas import PygameCanvas, start_fonts

SMALLEST_SIZE = (840, 540)
FRAMES_A_SECOND = 60
PAN_STEP, ZOOM_STEP = 0.5, 2**0.25
# A press that moves fewer pixels than this is a click, and no drag.
SLIP = 5
NOTICE_SECONDS = 6

NO_POINTS = Caption("EMPTY", palette.MUTED, "There are no points.", "Click anywhere to add one.")

SHIFT_KEYS = {pygame.K_LSHIFT, pygame.K_RSHIFT}
COMMAND_KEYS = {pygame.K_LCTRL, pygame.K_RCTRL, pygame.K_LGUI, pygame.K_RGUI}
DIRECTIONS = {
    **dict.fromkeys((pygame.K_LEFT, pygame.K_a), (-1, 0)),
    **dict.fromkeys((pygame.K_RIGHT, pygame.K_d), (1, 0)),
    **dict.fromkeys((pygame.K_UP, pygame.K_w), (0, 1)),
    **dict.fromkeys((pygame.K_DOWN, pygame.K_s), (0, -1)),
}
ZOOMS = {
    **dict.fromkeys((pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS), ZOOM_STEP),
    **dict.fromkeys((pygame.K_MINUS, pygame.K_KP_MINUS), 1 / ZOOM_STEP),
}


class Notice(NamedTuple):
    words: str
    colour: palette.Colour
    seconds_left: float = NOTICE_SECONDS


class Window:
    def __init__(self, scenes: Scenes, current: str, save_as: Path | None = None) -> None:
        self.scenes, self.current = scenes, current
        self._save_as = save_as or Path("points.csv")
        self.layout = Layout(DESIGN_SIZE)
        self.is_open = True
        #: The words above the last frame that was drawn.
        self.caption = NO_POINTS
        self.notice: Notice | None = None
        self._held_keys: set[int] = set()
        self._moving_keys: set[int] = set()
        self._dragging = False
        self._mouse = self.layout.box.at(CENTRE)
        # Where the button that pans went down, and whether it has panned since.
        self._grabbed_at: tuple[float, float] | None = None
        self._has_panned = False

    @property
    def scene(self) -> Scene:
        return getattr(self.scenes, self.current)

    def run(self) -> None:
        """Show the window until it is closed."""
        try:
            _open_display()
            rehearse()
            start_fonts()
            screen = pygame.Window("Ringfence", DESIGN_SIZE, resizable=True)
            screen.minimum_size = SMALLEST_SIZE
            pygame.key.set_repeat(300, 60)
            clock, stale = pygame.time.Clock(), True
            while self.is_open:
                if stale:
                    surface = screen.get_surface()
                    self.layout = Layout(surface.size)
                    self._draw(PygameCanvas(surface, self.layout.scale))
                    screen.flip()
                stale = self.update(min(clock.tick(FRAMES_A_SECOND) / 1000, 0.1))
        finally:
            pygame.quit()

    def picture(self, size: tuple[int, int] = DESIGN_SIZE) -> pygame.Surface:
        """The present frame, drawn with no display."""
        self.layout = Layout(size)
        return gif.picture(size, self._draw, self.layout.scale)

    def _draw(self, canvas: Canvas) -> None:
        layout, scene = self.layout, self.scene
        stage = layout.stage(scene.board)
        stage.draw_grid(canvas)
        if scene.held_vertex is not None:
            canvas.dots(palette.TEXT, stage.pixels(scene.points[scene.held_vertex]), 16, 0.25)
        self.caption = scene.paint(canvas, stage) if len(scene.points) else NO_POINTS
        draw_header(canvas, layout, self.current, self.caption)
        draw_footer(canvas, layout, scene.hints())
        if self.notice:
            draw_notice(canvas, layout, self.notice.words, self.notice.colour)

    def update(self, seconds: float) -> bool:
        """Take the waiting events and let time pass. Returns whether to draw again."""
        faded = self._age_notice(seconds)
        events = pygame.event.get()
        for event in events:
            try:
                self._handle(event)
            except InputError as error:
                self.notice = Notice(literal(str(error), 200), palette.ORANGE)
        heading = np.sign(sum((DIRECTIONS[key] for key in self._moving_keys), np.zeros(2)))
        return self.scene.advance(seconds, heading) or faded or bool(events)

    def _age_notice(self, seconds: float) -> bool:
        if self.notice is None:
            return False
        left = self.notice.seconds_left - seconds
        self.notice = self.notice._replace(seconds_left=left) if left > 0 else None
        return self.notice is None

    def _handle(self, event: pygame.Event) -> None:
        match event.type:
            case pygame.QUIT | pygame.WINDOWCLOSE:
                self.is_open = False
            case pygame.KEYDOWN:
                repeated = event.key in self._held_keys
                self._held_keys.add(event.key)
                self._press_key(event.key, repeated=repeated)
            case pygame.KEYUP:
                self._held_keys.discard(event.key)
                self._moving_keys.discard(event.key)
            case pygame.MOUSEBUTTONDOWN:
                self._mouse = event.pos
                self._press_button(event.button)
            case pygame.MOUSEMOTION:
                self._move_mouse(event.pos)
            case pygame.MOUSEBUTTONUP:
                self._release_button(event.button)
            case pygame.MOUSEWHEEL:
                self.scene.zoom(ZOOM_STEP**event.y, self._spot())

    def _press_key(self, key: int, *, repeated: bool) -> None:
        if self._held_keys & COMMAND_KEYS:
            if key == pygame.K_s and not repeated:
                self._save()
        elif key in ZOOMS:
            self.scene.zoom(ZOOMS[key])
        elif key in DIRECTIONS and self._held_keys & SHIFT_KEYS:
            self._moving_keys.discard(key)
            self.scene.pan(-PAN_STEP * np.array(DIRECTIONS[key]))
        elif key in DIRECTIONS:
            if not repeated:
                self._moving_keys.add(key)
            self.scene.arrow(*DIRECTIONS[key], repeated=repeated)
        elif not repeated and (action := self._actions().get(pygame.key.name(key))):
            action()

    def _actions(self) -> dict[str, Callable[[], None]]:
        tabs = enumerate(Scenes._fields, 1)
        return {
            "escape": partial(setattr, self, "is_open", False),
            "backspace": self._reset,
            "f": self.scene.fit,
            **{str(number): partial(self._switch_to, name) for number, name in tabs},
            **self.scene.keys(),
        }

    def _press_button(self, button: int) -> None:
        if not self.layout.box.covers(self._mouse):
            for name, tab in self.layout.tabs.items():
                if button == pygame.BUTTON_LEFT and tab.covers(self._mouse):
                    self._switch_to(name)
        elif button == pygame.BUTTON_LEFT:
            adds = self._held_keys & SHIFT_KEYS
            (self.scene.add if adds else self.scene.press)(self._spot())
            self._dragging = True
        elif button in (pygame.BUTTON_MIDDLE, pygame.BUTTON_RIGHT):
            self._grabbed_at, self._has_panned = self._mouse, False

    def _move_mouse(self, pixel: tuple[int, int]) -> None:
        self._mouse = pixel
        if self._grabbed_at and (self._has_panned or math.dist(self._grabbed_at, pixel) >= SLIP):
            stage = self.layout.stage(self.scene.board)
            self.scene.pan(stage.spot(pixel) - stage.spot(self._grabbed_at))
            self._grabbed_at, self._has_panned = pixel, True
        elif self._dragging:
            self.scene.drag(self._spot())

    def _release_button(self, button: int) -> None:
        if button == pygame.BUTTON_LEFT:
            self._let_go()
        elif button in (pygame.BUTTON_MIDDLE, pygame.BUTTON_RIGHT):
            clicked, self._grabbed_at = self._grabbed_at and not self._has_panned, None
            if clicked and button == pygame.BUTTON_RIGHT:
                self._let_go()
                self.scene.remove(self._spot())

    def _spot(self) -> FloatArray:
        """The spot on the board under the mouse."""
        return self.layout.stage(self.scene.board).spot(self.layout.on_stage(self._mouse))

    def _save(self) -> None:
        path = self.scene.save(self._save_as)
        words = f"Saved {counted(len(self.scene.points), 'point')} as {path.absolute()}"
        self.notice = Notice(literal(words, 200), palette.GREEN)

    def _reset(self) -> None:
        self._let_go()
        self.scene.reset()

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
