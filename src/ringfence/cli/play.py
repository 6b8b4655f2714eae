"""`ringfence play`: load the user's file, if there is one, and open the playground."""

import contextlib
from argparse import Namespace
from pathlib import Path

import numpy as np

from ringfence.cells.geometry.features import with_closed_lines
from ringfence.cli.arguments import SCENES, as_flag
from ringfence.cli.process import say
from ringfence.cli.report import Report
from ringfence.cli.session import input_files, job_options
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray
from ringfence.core.ragged import Rings
from ringfence.errors import InputError, counted
from ringfence.formats.atomic import check_output, staged
from ringfence.formats.dataset import display_name, find_files, is_parquet, is_table, open_points
from ringfence.formats.map_layers import read_layer
from ringfence.formats.zone_tables import is_table_of_zones, read_table_file
from ringfence.jobs.options import PlaneOptions
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run
from ringfence.plane.areas import planar_areas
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
            check_output(screenshot, input_files([file] if file else []))
            screenshot = stack.enter_context(staged(screenshot))
        ring = _largest_ring(file, options) if file else None
        points = _points(file, options) if file and ring is None else ring
        if points is not None and options.plane == "xz":
            points = np.insert(points, 1, 0, axis=1)
        scattered = options.depth is not None or (file and ring is None)
        app.play(
            scene or ("concave" if options.ratio is not None else "hull" if scattered else "ray"),
            points=points,
            plane=options.plane,
            depth=options.depth,
            ratio=options.ratio,
            save=options.save,
            screenshot=screenshot,
        )


def _largest_ring(file: str, options: Namespace) -> FloatArray | None:
    """The outer ring of greatest area, without its closing point, or None for a file of points."""
    is_plain = is_table(file) and not is_parquet(file) and not file.lower().endswith("json.gz")
    if is_plain and (not is_table_of_zones(file) or _holds_points(file, options)):
        return None
    layer, encoding = options.points_layer, options.encoding
    try:
        if is_table_of_zones(file):
            features = read_table_file(file, layer, encoding=encoding, circles=False)
        else:
            features = read_layer(file, layer, crs=None, encoding=encoding, circles=False)[0]
    except InputError:
        if is_table(file) or _holds_points(file, options):
            return None
        raise
    if not features.has_polygons and _holds_points(file, options):
        return None
    vertices, starts, parts, _ = with_closed_lines(features).outlines
    if not len(vertices):
        raise InputError(f"{file} has no points or polygons")
    shells = Rings(vertices, starts).take(parts[:-1])
    largest = planar_areas(shells.as_zones()).ranks.argmax()
    return shells.take(np.array([largest])).vertices[:-1]


def _holds_points(file: str, options: Namespace) -> bool:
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
        for note in source.notes:
            say(note.spelled(as_flag))
    run.stats.refuse_totals_row()
    if not run.stats.usable:
        raise InputError(f"{display_name(pattern)}: no row has usable coordinates")
    if run.stats.unusable:
        skipped = counted(run.stats.unusable, "row")
        say(f"Skipped {skipped} without usable coordinates, from {run.stats.examples[0]}")
    return np.concatenate(parts)
