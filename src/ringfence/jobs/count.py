"""Count: one row a zone, with the number of points in it."""

import functools
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import shapely

from ringfence.errors import InputWarning
from ringfence.files.arrow.column_names import added_names
from ringfence.files.points.source import Batch, Source
from ringfence.files.write.result import Summary
from ringfence.geometry.core.arrays import IntArray
from ringfence.geometry.core.ragged import to_shapely
from ringfence.jobs.assign_zones import ZoneAssigner, zone_fields
from ringfence.jobs.options import Names
from ringfence.jobs.run_stats import RunStats
from ringfence.jobs.stream import Run


class CountJob:
    keep = ()

    def __init__(self, assigner: ZoneAssigner, fields: Names, *, as_map: bool = False) -> None:
        self.assigner = assigner
        self._as_map = as_map or assigner.options.to_crs is not None
        self._fields = zone_fields(assigner.zones, fields)

    def gather(self, source: Source, run: Run) -> IntArray:
        counts = np.zeros(len(self.assigner.zones) + 1, np.int64)  # The last takes zone -1.
        self.assigner.zones.expect(source.rows)
        for zones, of_shared in run.map(self._count, source, keep=self.keep):
            np.add.at(counts, zones, 1)
            if of_shared is not None:
                counts[:-1] += of_shared
        run.stats.refuse_totals_row()
        return counts[:-1]

    def _count(self, batch: Batch, stats: RunStats) -> tuple[IntArray, IntArray | None]:
        """The zone of each row that counts once, and the totals of those that may count more."""
        found, rule = self.assigner.assign(batch, stats), self.assigner.overlap
        if not stats.several or rule not in ("each", "all"):
            return found.zones, None
        shared = found.covering > 1
        totals = self.assigner.zones.count(
            found.x[shared], found.y[shared], overlap=rule, threads=1
        )
        return found.zones[~shared], totals

    def merge(self, parts: Iterable[IntArray]) -> IntArray:
        return functools.reduce(np.add, parts)

    def warnings(self, stats: RunStats, counts: IntArray) -> list[InputWarning]:
        return self.assigner.warnings(stats)

    def summary(self, counts: IntArray, stats: RunStats) -> Summary:
        zones, as_map = self.assigner.zones, self._as_map
        measures = {"count": pa.array(counts)}
        if as_map:
            measures["geometry"] = pa.array(shapely.to_wkb(to_shapely(zones.drawn)), pa.binary())
        index, *fields = self._fields.column_names
        lookup = self._fields.rename_columns([index, *added_names([index, *measures], fields)])
        return Summary(lookup, pa.table(measures), zones.crs_as_given if as_map else None)
