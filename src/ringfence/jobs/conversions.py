"""`to_crs` and `infer_types` for a result that stays in memory. Writers convert the others."""

from typing import Any

import pyarrow as pa

from ringfence.formats.results.convert import converted
from ringfence.formats.results.result import Summary
from ringfence.jobs.options import ResultOptions
from ringfence.jobs.run_stats import RunStats


def convert_table(
    table: pa.Table, geometry: int | None, crs: Any, options: ResultOptions, stats: RunStats
) -> pa.Table:
    table, notes = converted(
        table, geometry=geometry, crs=crs, to_crs=options.to_crs, infer_types=options.infer_types
    )
    stats.add_notes(notes)
    return table


def summary_table(summary: Summary, options: ResultOptions, stats: RunStats) -> pa.Table:
    table = summary.table()
    geometry = table.num_columns - 1 if "geometry" in summary.measures.column_names else None
    return convert_table(table, geometry, summary.crs, options, stats)
