"""The way in to the playground. pygame is loaded only once it is needed."""

from pathlib import Path
from typing import Literal

from ringfence.coordinates.points import Plane, PointsLike, check_plane
from ringfence.errors import InputError
from ringfence.formats.atomic import check_output
from ringfence.playground.scenes import make_scenes
from ringfence.trace.drawing.gif import load_pygame


def play(
    scene: Literal["ray", "ccw", "hull", "concave"],
    *,
    points: PointsLike | None = None,
    plane: Plane = None,
    depth: int | None = None,
    ratio: float | None = None,
    save: str | Path | None = None,
    screenshot: str | Path | None = None,
) -> None:
    """Open the playground at a scene, and return when its window closes.

    Parameters
    ----------
    points
        A polygon's ring for "ray" and "ccw", or any points for "hull" and "concave": (n, 2), or
        (n, 3) with `plane`.
    depth
        Stop the Graham scan when its stack holds this many points.
    ratio
        The concave hull's, to start with: from 0 to 1, which is convex.
    save
        The CSV file that Ctrl+S writes, by default `points.csv`. A name that is taken gets a
        number, so no file is ever replaced.
    screenshot
        Save the first frame as this PNG file instead. It needs no display.
    """
    pygame = load_pygame()
    from ringfence.playground.window import Window

    if screenshot is not None and Path(screenshot).suffix.lower() != ".png":
        raise InputError(f"{Path(screenshot).name}: a screenshot's name must end in .png")
    save_as = None if save is None else Path(save)
    if save_as:  # A name is refused at the start, and not once there is work to lose.
        if save_as.suffix.lower() != ".csv":
            raise InputError(f"{save_as}: points are saved as CSV, so the name must end in .csv")
        check_output(save_as, [])
    window = Window(make_scenes(scene, points, check_plane(plane), depth, ratio), scene, save_as)
    if screenshot is None:
        window.run()
    else:
        picture = window.picture()
        with Path(screenshot).open("wb") as file:
            pygame.image.save(picture, file, "png")
