"""The window: it shows the current scene until it is closed."""

import os

import pygame

from ringfence.errors import InputError, Option
from ringfence.playground.controls import Controls
from ringfence.playground.hints import hints_for
from ringfence.playground.layout import (
    DESIGN_SIZE,
    HEADER,
    Layout,
    draw_footer,
    draw_header,
    draw_notice,
)
from ringfence.playground.pictures import paint
from ringfence.playground.scenes import rehearse
from ringfence.trace.drawing.caption import Caption, draw_caption
from ringfence.trace.drawing.pygame_canvas import PygameCanvas, start_fonts

SMALLEST_SIZE = (840, 540)
FRAMES_A_SECOND = 60


class Window(Controls):
    #: The words above the last frame that was drawn.
    caption: Caption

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
                    self.draw(screen.get_surface())
                    screen.flip()
                stale = self.update(min(clock.tick(FRAMES_A_SECOND) / 1000, 0.1))
        finally:
            pygame.quit()

    def draw(self, surface: pygame.Surface) -> None:
        self.layout = layout = Layout(surface.get_size())
        canvas, scene = PygameCanvas(surface, layout.scale), self.scene
        self.caption = paint(canvas, layout.stage(scene.board), self.current, scene)
        draw_caption(canvas, self.caption, HEADER * layout.scale)
        draw_header(canvas, layout, self.current)
        draw_footer(canvas, layout, hints_for(scene))
        if self.notice:
            draw_notice(canvas, layout, self.notice.words, self.notice.colour)

    def picture(self, size: tuple[int, int] = DESIGN_SIZE) -> pygame.Surface:
        """The present frame, drawn with no display."""
        start_fonts()
        surface = pygame.Surface(size, depth=32)
        self.draw(surface)
        return surface


def _open_display() -> None:
    mend = "use ", Option("screenshot", "out.png"), " to save a picture instead"
    try:
        pygame.display.init()
    except pygame.error as error:
        raise InputError(f"cannot open a window ({error}): ", *mend) from error
    # With no display, SDL falls back on a driver whose window nobody could see or close.
    if pygame.display.get_driver() in ("offscreen", "dummy") and not os.getenv("SDL_VIDEODRIVER"):
        raise InputError("there is no display to open a window on: ", *mend)
