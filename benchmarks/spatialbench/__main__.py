"""Run SpatialBench with Ringfence, SedonaDB and PyCanopy, and compare their answers.

Each side reads the Parquet files within its time, and may use every core. It has a process of its
own for each query, which answers once on a tiny table so that its imports are not timed.
"""

import argparse

import polars as pl
from polars.testing import assert_frame_equal

from benchmarks.spatialbench.processes import TINY_SCALE, measure
from benchmarks.spatialbench.tables import tables
from benchmarks.timing import agree, heading, row

QUERIES = {
    1: "Trips that start near a point",
    2: "Trips that start in one county",
    3: "Monthly means of the trips near a box",
    4: "Zones of the 1,000 best tips",
    5: "Hull of each customer's month",
    6: "Means in the zones that touch a box",
    7: "Longest detours",
    8: "Trips near each building",
    9: "Buildings that overlap",
    10: "Means in every zone",
    11: "Trips between zones",
    12: "Five nearest buildings of each trip",
}
SIDES = "ringfence", "sedonadb", "pycanopy"
# SedonaDB rounds a mean of decimals to nine places, and one of durations to milliseconds.
RELATIVE_ERROR, ABSOLUTE_ERROR, MILLISECONDS_ERROR = 1e-7, 2e-9, 1


def are_same(answer, reference):
    """Whether two answers have the same rows in the same order, whatever the columns' names."""
    if answer.shape != reference.shape:
        return False
    for column, wanted in zip(answer, reference, strict=True):
        error = MILLISECONDS_ERROR if wanted.dtype == pl.Duration else ABSOLUTE_ERROR
        found, expected = (_comparable(each).to_frame("cells") for each in (column, wanted))
        try:
            assert_frame_equal(found, expected, rel_tol=RELATIVE_ERROR, abs_tol=error)
        except AssertionError:
            return False
    return True


def _comparable(column):
    if column.dtype.is_temporal():
        column = column.dt.cast_time_unit("ms").to_physical()
    return column.cast(float) if column.dtype.is_numeric() else column


def compare(number, scale, limit):
    ours, *peers = (measure(side, number, scale, limit) for side in SIDES)
    if ours is None:
        raise SystemExit(f"Query {number} took Ringfence over {limit:g} s")
    seconds, answer = ours
    # If SedonaDB ran out of time, PyCanopy's answer is the reference.
    answers = [peer[1] for peer in peers if peer]
    agree(not answers or are_same(answer, answers[0]), f"query {number}")
    cells = []
    for peer in peers:
        if peer is None:
            cells += [f"over {limit:g}", f"over {limit / seconds:.1f}"]
        else:
            remark = "" if are_same(peer[1], answer) else ", another answer"
            cells += [f"{peer[0]:.3f}{remark}", peer[0] / seconds]
    title = QUERIES[number] + ("" if answers else " (answer not checked)")
    row(f"{number}. {title}", f"{seconds:.3f}", *cells)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.spatialbench", description=__doc__)
    parser.add_argument("queries", nargs="*", type=int, help="from 1 to 12; all by default")
    parser.add_argument("--scale", type=float, default=0.5, help="1 has 6 million trips")
    parser.add_argument("--limit", type=float, default=90, help="seconds for one side's query")
    options = parser.parse_args()
    if unknown := set(options.queries) - set(QUERIES):
        parser.error(f"there is no query {min(unknown)}")
    tables(TINY_SCALE)
    trips = pl.scan_parquet(tables(options.scale).trip).select(pl.len()).collect().item()
    title = f"SpatialBench at scale {options.scale:g}: {trips:,} trips"
    heading(title, "Query", "Ours, s", "SedonaDB, s", "Ratio", "PyCanopy, s", "Ratio")
    for number in options.queries or QUERIES:
        compare(number, options.scale, options.limit)


if __name__ == "__main__":
    main()
