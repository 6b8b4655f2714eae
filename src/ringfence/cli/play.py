"""`ringfence play`: load the user's file, if there is one, and open the playground."""

import contextlib
from pathlib import Path

import numpy as np

from ringfence.cells.geometry.features import with_closed_lines
from ringfence.cli.arguments import SCENES, PlayOptions, as_flag
from ringfence.cli.process import say
from ringfence.cli.run_job import input_files
from ringfence.coordinates.resolve import Batch
from ringfence.core.arrays import FloatArray
from ringfence.core.ragged import Rings
from ringfence.errors import InputError, counted
from ringfence.formats.atomic import check_output, staged
from ringfence.formats.dataset import open_points, read_file
from ringfence.formats.paths import STDIN, display_name, find_files, is_table
from ringfence.jobs.report import Report
from ringfence.jobs.stream import Run
from ringfence.plane.areas import planar_areas
from ringfence.playground import app


def play(scene: str | None, file: str | None, options: PlayOptions) -> None:
    if scene is not None and scene not in SCENES:
        if file is not None or not (Path(scene).suffix or Path(scene).exists()):
            raise InputError(f"there is no scene {scene!r}: choose {', '.join(SCENES)}")
        scene, file = None, scene
    with contextlib.ExitStack() as stack:
        screenshot = options.screenshot
        if screenshot:
            check_output(screenshot, input_files([file] if file else []))
            screenshot = stack.enter_context(staged(screenshot))
        points, is_ring = _read(file, options) if file else (None, True)
        if points is not None and options.plane == "xz":
            points = np.insert(points, 1, 0, axis=1)
        scattered = options.depth is not None or not is_ring
        app.play(
            scene or ("concave" if options.ratio is not None else "hull" if scattered else "ray"),
            points=points,
            plane=options.plane,
            depth=options.depth,
            ratio=options.ratio,
            save=options.save,
            screenshot=screenshot,
        )


def _read(file: str, options: PlayOptions) -> tuple[FloatArray, bool]:
    """The file's points or largest ring, and whether it is a ring. A table is tried for points
    first, and a map for polygons."""
    first, second = (_points, _largest_ring) if is_table(file) else (_largest_ring, _points)
    try:
        return first(file, options), first is _largest_ring
    except InputError:
        if file != STDIN and not Path(file).is_fifo():  # A pipe can be read only once.
            with contextlib.suppress(InputError):
                return second(file, options), second is _largest_ring
        raise


def _largest_ring(file: str, options: PlayOptions) -> FloatArray:
    """The outer ring of greatest area, without its closing point."""
    features, _ = read_file(file, layer=options.points_layer, encoding=options.encoding)
    vertices, starts, parts, _ = with_closed_lines(features).outlines
    if not len(vertices):
        raise InputError(f"{file} has no usable points or polygons")
    shells = Rings(vertices, starts).take(parts[:-1])
    largest = planar_areas(shells.as_zones()).ranks.argmax()
    return shells.take(np.array([largest])).vertices[:-1]


def _points(pattern: str, options: PlayOptions) -> FloatArray:
    run = Run()
    with open_points(find_files(pattern), options.reading(), root=pattern) as source:

        def usable_rows(batch: Batch, report: Report) -> FloatArray:
            usable = report.screen(batch, source.layout, degrees=False)
            return np.column_stack([batch.x, batch.y])[slice(None) if usable is None else usable]

        parts = list(run.map(usable_rows, source, keep=()))
        for note in source.notes:
            say(note.spelled(as_flag))
    run.report.refuse_totals_row()
    if not run.report.usable:
        raise InputError(f"{display_name(pattern)}: no row has usable coordinates")
    if run.report.unusable:
        skipped = counted(run.report.unusable, "row")
        say(f"Skipped {skipped} without usable coordinates, from {run.report.examples[0]}")
    return np.concatenate(parts)
