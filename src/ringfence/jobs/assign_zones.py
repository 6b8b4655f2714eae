"""Deciding each row's zone: the step that tagging and counting share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ringfence.earth.align_crs import align
from ringfence.earth.crs import in_degrees
from ringfence.earth.geo_zones import Zones
from ringfence.errors import (
    InputWarning,
    Option,
)
from ringfence.files.arrow.column_names import find_column
from ringfence.files.maps.read_zones import read_map
from ringfence.files.points.source import Batch, PointSchema, Source
from ringfence.geometry.core.arrays import FloatArray, IntArray
from ringfence.jobs.options import CountOptions, Names, TagOptions, ZoneOptions, split_names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import RowError

_NEAR = 3  # How a picture marks a point that took the nearest zone. 0 to 2 count covering zones.


class Assignment(NamedTuple):
    """A zone (or -1) for each of `rows`. They are None when each row appears once."""

    zones: IntArray
    distances: FloatArray | None = None
    rows: IntArray | None = None


class ZoneAssigner:
    def __init__(self, zones: Any, source: Source, options: TagOptions | CountOptions) -> None:
        self.layout = layout = source.layout
        self.overlap = options.overlap
        self.max_distance = None if options.max_distance is None else float(options.max_distance)
        zones, self.notes = _load_zones(zones, layout, options)
        self.zones, self._move = align(zones, lonlat=layout.lonlat, points_crs=layout.crs)
        stated = layout.crs is not None
        self._degrees = in_degrees(layout.crs) if stated else layout.lonlat or self.zones.geographic

    def assign(self, batch: Batch, stats: RunStats) -> Assignment:
        usable = stats.screen(batch, self.layout, degrees=self._degrees)
        x, y = self._move(batch.x if usable is None else np.where(usable, batch.x, np.nan), batch.y)
        zones, covering = self.zones.match(x, y, threads=1)
        shared = np.flatnonzero(covering > 1)
        stats.matched, stats.several = int(np.count_nonzero(covering)), len(shared)
        distances = None
        if self.max_distance is not None:
            distances = self._take_nearest(x, y, zones)
            stats.near = int(np.count_nonzero(zones >= 0)) - stats.matched
        if stats.picture is not None:
            kinds = np.where((covering == 0) & (zones >= 0), _NEAR, np.minimum(covering, 2))
            stats.picture.add(x, y, kinds)
        if self.overlap == "first" or not len(shared):
            return Assignment(zones, distances)
        points, candidates = self.zones.join(x[shared], y[shared], threads=1)
        return self._settle(Assignment(zones, distances), covering, shared[points], candidates)

    def warnings(self, stats: RunStats) -> list[InputWarning]:
        return stats.warnings(self.layout, swapped=self._look_swapped(stats)) + self.notes

    def _take_nearest(self, x: FloatArray, y: FloatArray, zones: IntArray) -> FloatArray:
        """Give unmatched points their nearest zone, in place, and return every row's distance."""
        distances = np.where(zones >= 0, 0.0, np.nan)
        lost = np.flatnonzero((zones < 0) & np.isfinite(x) & np.isfinite(y))
        assert self.max_distance is not None
        found, gaps = self.zones.nearest(
            x[lost], y[lost], max_distance=self.max_distance, threads=1
        )
        zones[lost] = found
        distances[lost] = np.where(found >= 0, gaps, np.nan)
        return distances

    def _settle(
        self, first: Assignment, covering: IntArray, rows: IntArray, candidates: IntArray
    ) -> Assignment:
        """Apply the overlap rule, given every zone of the rows that have several."""
        if self.overlap == "error":
            raise RowError(
                int(rows[0]),
                f"is in zones {candidates[0]} and {candidates[1]}. Choose between them with ",
                Option("overlap", "first"),
                ", smallest or all",
            )
        if self.overlap == "smallest":
            order = np.lexsort((self.zones.areas[candidates], rows))
            best = order[np.flatnonzero(np.diff(rows, prepend=-1))]
            first.zones[rows[best]] = candidates[best]
            return first
        repeated = np.repeat(np.arange(len(covering)), np.maximum(covering, 1))
        zones = first.zones[repeated]
        zones[covering[repeated] > 1] = candidates
        distances = None if first.distances is None else first.distances[repeated]
        return Assignment(zones, distances, repeated)

    def _look_swapped(self, stats: RunStats) -> bool:
        """Whether at most 5% of the rows match, but a quarter of a sample would if swapped."""
        probes = stats.probes[np.isfinite(stats.probes).all(axis=1)]
        if not len(probes) or stats.matched + stats.near > 0.05 * stats.usable:
            return False
        swapped = self.zones.lookup(
            *self._move(probes[:, 1].copy(), probes[:, 0].copy()), threads=1
        )
        return bool(np.mean(swapped >= 0) >= 0.25)


def _load_zones(
    zones: Any, layout: PointSchema, options: ZoneOptions
) -> tuple[Zones, list[InputWarning]]:
    """Zones from a path or an object, for points with this layout."""
    # Plain x and y say nothing of the Earth, so only the zones themselves can.
    geographic: Any = None if layout.lonlat or layout.crs is not None else "declared"
    return read_map(
        zones,
        layer=options.layer,
        crs=options.zones_crs,
        encoding=options.zones_encoding,
        radius=options.radius,
        geographic=geographic,
        antimeridian=options.antimeridian,
    )


def zone_fields(zones: Any, fields: Names) -> pa.Table:
    """`zone_index` and the chosen fields, one row a zone. None chooses them all."""
    columns, names = [pa.array(np.arange(len(zones)))], ["zone_index"]
    known = [] if zones.attributes is None else zones.attributes.column_names
    if fields is None:
        chosen: Sequence[int] = range(len(known))
    else:
        wanted = split_names(fields, known)
        chosen = list(dict.fromkeys(find_column(known, name, what="field") for name in wanted))
    for column in (zones.attributes.column(at) for at in chosen):
        columns.append(
            column.cast(pa.large_string()) if column.type == pa.string_view() else column
        )
    return pa.table(columns, names=names + [known[at] for at in chosen])
