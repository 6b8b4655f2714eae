"""The way in to the playground. pygame is loaded only once it is needed."""

import os
from pathlib import Path
from typing import Literal

from ringfence.errors import InputError, import_extra
from ringfence.geometry.inputs.forms import PointsLike
from ringfence.geometry.inputs.points import Plane, check_plane
from ringfence.playground.scenes import make_scenes


def play(
    scene: Literal["ray", "ccw", "hull"],
    *,
    points: PointsLike | None = None,
    plane: Plane = None,
    depth: int | None = None,
    screenshot: str | Path | None = None,
) -> None:
    """Open the playground at "ray", "ccw" or "hull", and return when its window closes.

    Parameters
    ----------
    points
        A polygon's ring for "ray" and "ccw", or any points for "hull": (n, 2), or (n, 3) with
        `plane`.
    depth
        Stop the Graham scan when its stack holds this many points.
    screenshot
        Save the first frame as this PNG file instead. It needs no display.
    """
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    pygame = import_extra("pygame", extra="play")
    from ringfence.playground.window import Window

    if screenshot is not None and Path(screenshot).suffix.lower() != ".png":
        raise InputError(f"{Path(screenshot).name}: a screenshot's name must end in .png")
    window = Window(make_scenes(scene, points, check_plane(plane), depth), scene)
    if screenshot is None:
        window.run()
    else:
        picture = window.picture()
        with Path(screenshot).open("wb") as file:
            pygame.image.save(picture, file, "png")
