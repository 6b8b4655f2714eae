"""What every writer takes: the form of a result, and its rows in batches."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ringfence.cells.row_sizes import row_bytes
from ringfence.cells.take_cells import as_indices, take_cells
from ringfence.coordinates.column_names import distinct_names
from ringfence.coordinates.crs import CrsLike
from ringfence.errors import InputWarning
from ringfence.formats.metadata import as_reprojected, true_metadata
from ringfence.formats.source import StoredFile

_SLICE_ROWS = 2**14


class Rows(NamedTuple):
    """The input's own columns, a row of the lookup table (-1 for none), and what was measured."""

    own: list[pa.ChunkedArray]
    keys: NDArray[np.integer]
    measures: list[pa.Array]


@dataclass(frozen=True)
class ResultSchema:
    """The columns of a result.

    A zone's fields are kept once, in `lookup`, so that a writer can prepare each zone's once and
    not for every point. `geometry` is the position, among all the columns, of one that holds WKB.
    """

    own: pa.Schema
    lookup: pa.Table
    measures: pa.Schema
    geometry: int | None = None
    crs: CrsLike | None = None
    schema: pa.Schema = field(init=False)

    def __post_init__(self) -> None:
        schema = pa.schema([*self.own, *self.lookup.schema, *self.measures], self.own.metadata)
        if schema.metadata:
            schema = schema.with_metadata(true_metadata(schema, None))
        object.__setattr__(self, "schema", schema)

    def table(self, rows: Rows) -> pa.Table:
        indices = as_indices(rows.keys)
        looked_up = [take_cells(column, indices) for column in self.lookup.columns]
        return pa.Table.from_arrays([*rows.own, *looked_up, *rows.measures], schema=self.schema)

    def in_crs(self, crs: CrsLike) -> "ResultSchema":
        """The form of the same result, once its geometry has been reprojected."""
        assert self.geometry is not None
        marked = as_reprojected(self.schema, self.geometry, crs)
        fields = list(marked)
        own = pa.schema(fields[: len(self.own)], marked.metadata)
        measures = pa.schema(fields[len(self.own) + self.lookup.num_columns :])
        return ResultSchema(own, self.lookup, measures, self.geometry, crs)

    def with_distinct_names(self) -> pa.Schema:
        names = distinct_names(self.schema.names)
        return pa.schema(map(pa.Field.with_name, self.schema, names), self.schema.metadata)

    def lookup_row_bytes(self) -> int:
        """The most that a zone's fields add to a row. Every point may fall in that zone."""
        return int(row_bytes(self.lookup).max(initial=0)) + 1


class Writer(ABC):
    """Writes one format. `encode` may run on many threads; `save` takes its results in order."""

    #: The input's own columns whose cells it needs, or None for all.
    columns_read: Sequence[str] | None = None

    def __init__(self, form: ResultSchema) -> None:
        self.form = form

    @cached_property
    def row_bytes(self) -> int:
        """What `encode` adds to a row, roughly."""
        return 2 * self.form.lookup_row_bytes()

    def copying(self, files: Sequence[StoredFile], threads: int) -> "Writer":
        """The best writer for a result that has each row of these files once, and unchanged."""
        return self

    def encode(self, rows: Rows) -> Any:
        return self.form.table(rows)

    @abstractmethod
    def save(self, encoded: Iterable[Any], path: Path | None) -> list[InputWarning]:
        """Write to the path, or to standard output. Returns notes for the user."""


class Summary(NamedTuple):
    """A whole result, with one row a zone or group. A last measure called `geometry` is WKB."""

    labels: pa.Table
    measures: pa.Table
    crs: CrsLike | None = None

    @property
    def has_geometry(self) -> bool:
        return "geometry" in self.measures.column_names

    def table(self) -> pa.Table:
        fields = [*self.labels.schema, *self.measures.schema]
        schema = pa.schema(fields, self.measures.schema.metadata)
        return pa.Table.from_arrays(self.labels.columns + self.measures.columns, schema=schema)

    def in_crs(self, crs: CrsLike, geometry: pa.Array) -> "Summary":
        """The same result, with its geometry as it has been reprojected."""
        *others, _ = self.measures.columns
        schema = as_reprojected(self.measures.schema, len(others), crs)
        return Summary(self.labels, pa.Table.from_arrays([*others, geometry], schema=schema), crs)

    def save(
        self, new_writer: Callable[[ResultSchema], Writer], path: Path | None
    ) -> list[InputWarning]:
        last = self.labels.num_columns + self.measures.num_columns - 1
        geometry = last if self.has_geometry else None
        form = ResultSchema(pa.schema([]), self.labels, self.measures.schema, geometry, self.crs)
        writer = new_writer(form)
        return writer.save(map(writer.encode, self._slices()), path)

    def _slices(self) -> Iterator[Rows]:
        for start in range(0, len(self.measures), _SLICE_ROWS):
            part = self.measures.slice(start, _SLICE_ROWS)
            keys = np.arange(start, start + len(part))
            if not self.labels.num_columns:
                keys[:] = -1  # A table with no columns has no rows to point at.
            yield Rows([], keys, part.columns)
