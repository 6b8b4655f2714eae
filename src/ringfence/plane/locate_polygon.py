"""Run batches of points against one polygon."""

import numpy as np
from numpy.typing import NDArray

from ringfence.coordinates.points import Points
from ringfence.core.threads import run_ranges
from ringfence.kernels.locate.ray_crossing import Answers
from ringfence.plane.strategy import LocateKernel, PolygonIndex


def locate_points(
    index: PolygonIndex, points: Points, answers: Answers, threads: int | None
) -> NDArray[np.int8]:
    """The answer for the location of each point."""
    return locate_with(*index.locate_path(points.size), points, answers, threads)


def locate_with(
    kernel: LocateKernel, chunk: int, points: Points, answers: Answers, threads: int | None
) -> NDArray[np.int8]:
    out = np.empty(points.size, np.int8)

    def work(start: int, stop: int) -> None:
        kernel(answers, *points.columns(start, stop), out[start:stop])

    run_ranges(work, points.size, chunk=chunk, threads=threads)
    return out
