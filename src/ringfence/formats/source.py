"""What every reader of points gives: a description of the table, and its rows in batches."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ringfence.cells.frames import Frame
from ringfence.cells.row_sizes import bounded_slices
from ringfence.coordinates.resolve import Batch, PointSchema, ReadOptions, lay_out_frame
from ringfence.errors import InputWarning

#: The columns that readers add to tracks: GDAL's two for GPX, and the file's, by either name.
TRACK, SEGMENT, FILE_COLUMNS = "track_fid", "track_seg_id", ("track_file", "file")


class LazyBatch(NamedTuple):
    """A batch that any thread may `load`, and the share of its file that is read with it."""

    load: Callable[[], Batch]
    progress: float | None = None
    file: str = ""
    most_rows: int | None = None  # If that is known before it is loaded.


class StoredFile(NamedTuple):
    """A file on disk, and what shows whether it has changed since."""

    path: Path
    version: tuple[int, int]

    @classmethod
    def at(cls, path: Path) -> "StoredFile":
        status = path.stat()
        return cls(path, (status.st_size, status.st_mtime_ns))


class Source(NamedTuple):
    """An open table of points.

    `pieces(rows, keep)` reads it once, about `rows` at a time. It may leave as nulls the columns
    that are neither coordinates nor named in `keep`; None keeps them all.
    """

    layout: PointSchema
    pieces: Callable[[int, Sequence[str] | None], Iterator[LazyBatch]]
    notes: Iterable[InputWarning] = ()  # More may come to light as it is read.
    rows: int = 0  # About how many, or 0 if nothing tells.
    compression: str | None = None  # Parquet's codec, which a result keeps.
    #: Parquet files that hold just its rows, in order. With these it can be read more than once.
    stored: Sequence[StoredFile] = ()


def batches_of(
    layout: PointSchema, tables: Iterable[pa.Table], most: int, total: int = 0
) -> Iterator[LazyBatch]:
    """A reader's tables, in batches of up to `most` rows. `total` counts the rows, if known."""
    done = 0
    for table in tables:
        for part in bounded_slices(table, most):
            done += len(part)
            yield LazyBatch(partial(layout.batch, part), min(done / total, 1) if total else None)


def table_source(table: pa.Table, layout: PointSchema) -> Source:
    """A table that is already in memory."""

    def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
        for start in range(0, len(table), rows):
            yield LazyBatch(partial(layout.batch, table.slice(start, rows)))

    return Source(layout, pieces, layout.notes, len(table))


def frame_source(frame: Frame, options: ReadOptions, keep: Sequence[str] = ()) -> Source:
    """A frame's coordinates, and its columns in `keep`. The other columns are null."""
    return table_source(*lay_out_frame(frame, options, keep))


def without_blank_rows(batch: Batch) -> Batch:
    """Drop the rows of text cells that hold nothing, which spreadsheets leave behind."""
    blank = np.flatnonzero(np.isnan(batch.x))
    for column in batch.table.columns:
        if not len(blank):
            return batch
        cells = pc.utf8_trim_whitespace(column.take(blank))
        blank = blank[pc.binary_length(cells).to_numpy() == 0]
    keep = np.ones(len(batch.x), bool)
    keep[blank] = False
    shapes = None if batch.shapes is None else batch.shapes[keep]
    return Batch(batch.table.filter(keep), batch.x[keep], batch.y[keep], shapes)
