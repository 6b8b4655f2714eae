"""What the keys and the mouse do."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pygame

from ringfence.core.arrays import FloatArray
from ringfence.errors import InputError, counted
from ringfence.playground.base import Scene
from ringfence.playground.concave_scene import ConcaveScene
from ringfence.playground.hull_scene import HullScene
from ringfence.playground.layout import DESIGN_SIZE, Layout
from ringfence.playground.probe_scene import ProbeScene
from ringfence.playground.saving import USUAL_NAME, save_points
from ringfence.playground.scenes import Scenes
from ringfence.trace.drawing import palette
from ringfence.trace.drawing.canvas import CENTRE
from ringfence.trace.drawing.literal import literal

# In board units: a held key's speed in a second, and the jump of a short tap.
SPEED, TAP = 4.5, 1 / 16
PAN_STEP, ZOOM_STEP = 0.5, 2**0.25
# A press that moves fewer pixels than this is a click, and no drag.
SLIP = 5
NOTICE_SECONDS = 6

SCENE_KEYS = dict(
    zip((pygame.K_1, pygame.K_2, pygame.K_3, pygame.K_4), Scenes._fields, strict=True)
)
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


class Controls:
    def __init__(self, scenes: Scenes, current: str, save_as: Path = USUAL_NAME) -> None:
        self.scenes, self.current, self._save_as = scenes, current, save_as
        self.layout = Layout(DESIGN_SIZE)
        self.is_open = True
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

    def update(self, seconds: float) -> bool:
        """Take the waiting events and let time pass. Returns whether to draw again."""
        faded = self._age_notice(seconds)
        events = pygame.event.get()
        for event in events:
            try:
                self._handle(event)
            except InputError as error:
                self.notice = Notice(literal(str(error), 200), palette.ORANGE)
        return self._advance(seconds) or faded or bool(events)

    def _age_notice(self, seconds: float) -> bool:
        if self.notice is None:
            return False
        left = self.notice.seconds_left - seconds
        self.notice = self.notice._replace(seconds_left=left) if left > 0 else None
        return self.notice is None

    def _advance(self, seconds: float) -> bool:
        scene = self.scene
        if isinstance(scene, HullScene) and scene.playing:
            scene.advance(seconds)
            return True
        heading = np.sign(np.sum([DIRECTIONS[key] for key in self._moving_keys], axis=0))
        if isinstance(scene, ProbeScene) and heading.any():
            scene.nudge(heading * (SPEED * seconds / np.hypot(*heading)))
            return True
        return False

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
            self._press_direction(key, repeated=repeated)
        elif not repeated and (action := self._actions().get(key)):
            action()

    def _press_direction(self, key: int, *, repeated: bool) -> None:
        scene, (across, up) = self.scene, DIRECTIONS[key]
        if isinstance(scene, ProbeScene) and not repeated:
            self._moving_keys.add(key)
            scene.nudge(TAP * np.array([across, up]))
        elif isinstance(scene, HullScene):
            if across:
                scene.step(across)
            else:
                scene.deepen(up)
        elif isinstance(scene, ConcaveScene):
            scene.change_ratio(across + 5 * up)

    def _actions(self) -> dict[int, Callable[[], None]]:
        return {
            pygame.K_ESCAPE: partial(setattr, self, "is_open", False),
            pygame.K_BACKSPACE: self._reset,
            pygame.K_f: self.scene.fit,
            **{key: partial(self._switch_to, name) for key, name in SCENE_KEYS.items()},
            **_scene_actions(self.scene),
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
        scene = self.scene
        path = save_points(scene.points, scene.plane, self._save_as)
        words = f"Saved {counted(len(scene.points), 'point')} as {path.absolute()}"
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


def _scene_actions(scene: Scene) -> dict[int, Callable[[], None]]:
    if isinstance(scene, HullScene):
        return {
            pygame.K_SPACE: scene.play_or_pause,
            pygame.K_HOME: partial(scene.go_to, 0),
            pygame.K_END: partial(scene.set_depth, None),
            pygame.K_n: scene.scatter,
            pygame.K_b: partial(scene.toggle, "box"),
            pygame.K_r: partial(scene.toggle, "rectangle"),
            pygame.K_c: partial(scene.toggle, "circle"),
        }
    if isinstance(scene, ConcaveScene):
        return {
            pygame.K_HOME: partial(scene.set_ratio, None),
            pygame.K_END: partial(scene.set_ratio, 1.0),
            pygame.K_n: scene.scatter,
            pygame.K_h: scene.toggle_holes,
        }
    return {}
