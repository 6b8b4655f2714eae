"""Count: one row a zone, with the number of points in it."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from ringfence.files.arrow.column_names import added_names
from ringfence.files.points.source import Source
from ringfence.files.write.result import Summary
from ringfence.geometry.core.ragged import to_shapely
from ringfence.jobs.assign_zones import Placer, zone_fields
from ringfence.jobs.run_stats import Tally
from ringfence.jobs.stream import Run

Counts = NDArray[np.int64]


class CountJob:
    keep = ()

    def __init__(self, placer: Placer, fields: Sequence[str] | None) -> None:
        self.placer = placer
        self._fields = zone_fields(placer.zones, fields)

    def gather(self, source: Source, run: Run) -> Counts:
        counts = np.zeros(len(self.placer.zones) + 1, np.int64)  # The last takes zone -1.
        self.placer.zones.expect(source.rows)
        for placement in run.map(self.placer.place, source, keep=self.keep):
            np.add.at(counts, placement.zones, 1)
        run.tally.refuse_totals_row()
        return counts[:-1]

    def merge(self, parts: Iterable[Counts]) -> Counts:
        return functools.reduce(np.add, parts)

    def warnings(self, tally: Tally, counts: Counts) -> list[str]:
        return self.placer.warnings(tally)

    def summary(self, counts: Counts, *, as_map: bool = False) -> Summary:
        zones = self.placer.zones
        measures = {"count": pa.array(counts)}
        if as_map:
            measures["geometry"] = pa.array(shapely.to_wkb(to_shapely(zones.drawn)), pa.binary())
        index, *fields = self._fields.column_names
        lookup = self._fields.rename_columns([index, *added_names([index, *measures], fields)])
        return Summary(lookup, pa.table(measures), zones.crs_as_given if as_map else None)
