"""Hull: one enclosing shape a group. The hull of hulls merges batches, threads and machines."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import shapely

from ringfence.earth.crs import WGS84, in_degrees
from ringfence.earth.enclose.groups import Enclosures, candidate_rows, central_rows, enclose
from ringfence.errors import (
    InputError,
    InputWarning,
    Note,
    Option,
    counted,
)
from ringfence.files.arrow.column_names import added_names, find_column
from ringfence.files.points.source import Batch, PointSchema, Source
from ringfence.files.write.result import Summary
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.jobs.group_keys import encode_labels, lookalikes, tidy_labels
from ringfence.jobs.options import HullOptions, split_names
from ringfence.jobs.run_stats import Picture, RunStats
from ringfence.jobs.stream import Run

_MEASURES = ("points", "area", "perimeter", "geometry")
_LEAST_BACKLOG = 2**16


class Groups(NamedTuple):
    """The groups met so far, in order of first appearance, and the points that still matter."""

    labels: pa.Table
    counts: IntArray
    codes: IntArray
    x: FloatArray
    y: FloatArray
    picture: Picture | None = None


class HullJob:
    def __init__(self, layout: PointSchema, options: HullOptions) -> None:
        self.layout = layout
        self.shape = options.shape
        self.percent = None if options.percent == 100 else options.percent
        self._options = options
        by = split_names(options.by, layout.schema.names)
        self.crs = layout.crs or (WGS84 if layout.lonlat else None)
        self.geographic = layout.lonlat if layout.crs is None else in_degrees(layout.crs)
        self._by = list(dict.fromkeys(find_column(layout.schema.names, name) for name in by))
        self.keep = [layout.schema.names[at] for at in self._by]
        for field in map(layout.schema.field, self._by):
            if pa.types.is_nested(field.type):
                raise InputError(f"column {field.name!r} holds {field.type}, which names no group")

    def gather(self, source: Source, run: Run) -> Groups:
        with closing(run.map(self._groups, source, keep=self.keep)) as parts:
            groups = self.merge(parts)
        run.stats.refuse_totals_row()
        return groups

    def merge(self, parts: Iterable[Groups]) -> Groups:
        """Merge parts in order, whenever the backlog outgrows what is kept: linear time in all."""
        backlog: list[Groups] = []
        waiting = 0
        for part in parts:
            backlog.append(part)
            waiting += len(part.x) + (_LEAST_BACKLOG // 8 if part.picture else 1)
            if waiting > max(2 * len(backlog[0].x), _LEAST_BACKLOG):
                backlog = [self._merged(backlog)]
                waiting = len(backlog[0].x)
        return self._merged(backlog) if backlog else self._no_groups()

    def warnings(self, stats: RunStats, groups: Groups) -> list[InputWarning]:
        warnings = stats.warnings(self.layout)
        if pair := lookalikes(groups.labels):
            warnings.append(
                InputWarning(
                    f"The labels {pair[0]!r} and {pair[1]!r} look alike, but are two groups."
                )
            )
        named = self._options.plane or self._options.x
        if not (named or self.crs) and {"z", "Z"} & set(self.layout.schema.names):
            unused = "Column z was not used. For the ground of a y-up engine, add "
            warnings.append(Note(unused, Option("plane", "xz"), "."))
        return warnings

    def headline(self, stats: RunStats, outlines: int) -> str:
        units = "square metres and metres" if self.geographic else "the coordinates' own units"
        return (
            f"{counted(stats.rows, 'row')}: {counted(outlines, 'outline')}, {stats.unusable:,} "
            f"skipped without usable coordinates. Area and perimeter are in {units}."
        )

    def summary(self, groups: Groups, stats: RunStats) -> Summary:
        return self.enclose(groups, stats)[0]

    def enclose(self, groups: Groups, stats: RunStats) -> tuple[Summary, Enclosures]:
        order = np.argsort(groups.codes, kind="stable")
        codes, x, y, counts = groups.codes[order], groups.x[order], groups.y[order], groups.counts
        if self.percent is not None:
            kept = np.sort(central_rows(x, y, codes, self.percent, geographic=self.geographic))
            codes, x, y = codes[kept], x[kept], y[kept]
            counts = np.bincount(codes, minlength=len(counts))
        shapes = enclose(x, y, codes, shape=self.shape, crs=self.crs)
        wkb = pa.array(shapely.to_wkb(shapes.geometries), pa.binary())
        measures = pa.table(
            [counts[shapes.groups], shapes.areas, shapes.perimeters, wkb], _MEASURES
        )
        labels = (
            groups.labels.take(pa.array(shapes.groups, pa.int64())) if self._by else pa.table({})
        )
        names = added_names(_MEASURES, labels.column_names, prefix="group_")
        return Summary(labels.rename_columns(names), measures, self.crs), shapes

    def _groups(self, batch: Batch, stats: RunStats) -> Groups:
        usable = stats.screen(batch, self.layout, degrees=self.geographic)
        labels, codes = encode_labels(self._labels(batch.table), len(batch.x))
        x, y = batch.x, batch.y
        if usable is not None:
            codes, x, y = codes[usable], x[usable], y[usable]
        picture, stats.picture = stats.picture, None  # Its kinds are renumbered with the groups.
        if picture is not None:
            picture.add(x, y, codes)
        counts = np.bincount(codes, minlength=len(labels) if self._by else 1)
        return self._pruned(Groups(labels, counts, codes, x, y, picture))

    def _labels(self, table: pa.Table) -> pa.Table:
        names = [name.strip() for name in self.keep]
        return pa.table([tidy_labels(table.column(at)) for at in self._by], names=names)

    def _merged(self, parts: Sequence[Groups]) -> Groups:
        sizes = [len(part.counts) for part in parts]
        tables = pa.concat_tables([part.labels for part in parts], promote_options="permissive")
        labels, merged = encode_labels(tables, sum(sizes))
        counts = np.zeros(merged.max(initial=-1) + 1, np.int64)
        np.add.at(counts, merged, np.concatenate([part.counts for part in parts]))
        codes, picture = [], None
        for part, renumber in zip(parts, np.split(merged, np.cumsum(sizes)[:-1]), strict=True):
            codes.append(renumber[part.codes])
            if part.picture is not None:
                picture = picture or type(part.picture)()
                picture.merge(part.picture, renumber)
        x, y = (
            np.concatenate([part.x for part in parts]),
            np.concatenate([part.y for part in parts]),
        )
        return self._pruned(Groups(labels, counts, np.concatenate(codes), x, y, picture))

    def _pruned(self, groups: Groups) -> Groups:
        if self.percent is not None:  # Which points are far is known only at the end.
            return groups
        kept = candidate_rows(groups.x, groups.y, groups.codes, geographic=self.geographic)
        return groups._replace(codes=groups.codes[kept], x=groups.x[kept], y=groups.y[kept])

    def _no_groups(self) -> Groups:
        return self._groups(self.layout.batch(self.layout.schema.empty_table()), RunStats())
