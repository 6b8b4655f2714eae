"""`ringfence play`: load the user's file, if there is one, and open the playground."""

import contextlib
import warnings
from argparse import Namespace
from pathlib import Path

import numpy as np

from ringfence.cli.arguments import SCENES
from ringfence.cli.process import say
from ringfence.cli.report import Report
from ringfence.cli.session import job_options
from ringfence.errors import (
    InputError,
    Note,
    counted,
)
from ringfence.files.atomic import check_output, staged
from ringfence.files.maps.read_zones import read_zones
from ringfence.files.points.open import display_name, find_files, is_parquet, is_table, open_points
from ringfence.files.points.source import Batch
from ringfence.geometry.core.arrays import FloatArray
from ringfence.jobs.options import PlaneOptions
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run
from ringfence.playground import app


def play(options: Namespace) -> None:
    scene, file = options.scene, options.file
    if scene not in (None, *SCENES):
        if file is not None or not (Path(scene).suffix or Path(scene).exists()):
            raise InputError(f"there is no scene {scene!r}: choose {', '.join(SCENES)}")
        scene, file = None, scene
    with contextlib.ExitStack() as stack:
        stack.enter_context(Report(quiet=False).watching())
        screenshot = options.screenshot
        if screenshot:
            check_output(screenshot, [file] if file else [])
            screenshot = stack.enter_context(staged(screenshot))
        ring = _largest_ring(file, options) if file else None
        points = _points(file, options) if file and ring is None else ring
        if points is not None and options.plane == "xz":
            points = np.insert(points, 1, 0, axis=1)
        scattered = options.depth is not None or (file and ring is None)
        app.play(
            scene or ("hull" if scattered else "ray"),
            points=points,
            plane=options.plane,
            depth=options.depth,
            screenshot=screenshot,
        )


def _largest_ring(file: str, options: Namespace) -> FloatArray | None:
    """The outer ring of greatest area, without its closing point, or None if there is none."""
    if is_table(file) and not is_parquet(file):
        return None
    try:
        with warnings.catch_warnings(action="ignore", category=Note):
            outlines = read_zones(file, layer=options.points_layer, geographic=False).outlines
    except InputError:
        if _holds_points(file, options):
            return None
        raise
    starts = outlines.ring_starts
    rings = (outlines.vertices[starts[at] : starts[at + 1]] for at in outlines.part_starts[:-1])
    return max(rings, key=_double_area)[:-1].copy()


def _holds_points(file: str, options: Namespace) -> bool:
    if is_parquet(file):
        return True
    try:
        with open_points([file], job_options(PlaneOptions, options).reading(), root=file):
            return True
    except InputError:
        return False


def _points(pattern: str, options: Namespace) -> FloatArray:
    run = Run()
    with open_points(
        find_files(pattern), job_options(PlaneOptions, options).reading(), root=pattern
    ) as source:

        def usable_rows(batch: Batch, stats: RunStats) -> FloatArray:
            usable = stats.screen(batch, source.layout, degrees=False)
            return np.column_stack([batch.x, batch.y])[slice(None) if usable is None else usable]

        parts = list(run.map(usable_rows, source, keep=()))
    run.stats.refuse_totals_row()
    if not run.stats.usable:
        raise InputError(f"{display_name(pattern)}: no row has usable coordinates")
    if run.stats.unusable:
        skipped = counted(run.stats.unusable, "row")
        say(f"Skipped {skipped} without usable coordinates, from {run.stats.examples[0]}")
    return np.concatenate(parts)


def _double_area(ring: FloatArray) -> float:
    x, y = (ring - ring[0]).T
    return abs(float(np.sum(x[:-1] * y[1:] - x[1:] * y[:-1])))
