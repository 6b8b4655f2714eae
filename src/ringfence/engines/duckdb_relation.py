"""Jobs on a DuckDB relation.

A connection runs one query at a time, so a relation cannot lazily read another of its connection
through Python, and a Python function in SQL is many times slower than a stream. So the job runs at
the call, and the result is a relation of the same connection over the finished Arrow batches.
"""

import mmap
import re
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import pyarrow as pa

from ringfence.engines.steps import SummarySteps, TagSteps
from ringfence.jobs.stream import BATCH_ROWS

_PART_ROWS = 8 * BATCH_ROWS
_MOST_HELD = 2**30
# Types that lose something in Arrow, and so travel as text.
_LOSSY = re.compile(r"\b(U?HUGEINT|BIT|BIGNUM|VARINT|TIME WITH TIME ZONE)\b")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


class DuckDBEngine(NamedTuple):
    relation: Any

    def empty(self) -> pa.Table:
        return self.head(0)

    def head(self, rows: int) -> pa.Table:
        return self._exported().limit(rows).to_arrow_table()

    def tag(self, steps: TagSteps) -> Any:
        schema = steps.alone(self.empty()).schema
        with self._exported().to_arrow_reader(_PART_ROWS) as reader:
            tagged = steps.in_order(pa.Table.from_batches([batch]) for batch in reader)
            table = _stored(tagged, schema)
        return self._imported(table, self.relation.types)

    def summarise(self, steps: SummarySteps[Any]) -> Any:
        with self._exported(steps.used).to_arrow_reader(BATCH_ROWS) as reader:
            gathered = steps.gather(reader, whole=True)
        return self._imported(steps.finish(gathered, pa.table({})), [])

    def _exported(self, positions: Iterable[int] | None = None) -> Any:
        names, types = self.relation.columns, self.relation.types
        cells = [
            f"#{at + 1}{'::VARCHAR' if _is_lossy(types[at]) else ''} AS {_quoted(names[at])}"
            for at in (range(len(names)) if positions is None else positions)
        ]
        return self.relation.project(", ".join(cells))

    def _imported(self, table: pa.Table, types: list[Any]) -> Any:
        """A relation whose first columns have these types, as UUIDs and enums come back as text."""
        names = table.column_names
        # DuckDB finds this variable by its name, and keeps the table for the relation's life.
        ringfence_result = table.rename_columns([f"c{at}" for at in range(len(names))])  # noqa: F841
        found = self.relation.limit(0).query("ringfence_input", "FROM ringfence_result")
        cells = [f"#{at + 1}" for at in range(len(names))]
        for at, (given, now) in enumerate(zip(types, found.types, strict=False)):
            cells[at] += "" if str(given) == str(now) else f"::{given}"
        return found.project(", ".join(map("{} AS {}".format, cells, map(_quoted, names))))


def _is_lossy(kind: Any) -> bool:
    return _LOSSY.search(_QUOTED.sub("", str(kind))) is not None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _stored(tables: Iterator[pa.Table], schema: pa.Schema) -> pa.Table:
    """All the tables as one: in memory if they are few, or else mapped from a nameless file."""
    held: list[pa.Table] = []
    size = 0
    while size <= _MOST_HELD:
        if (table := next(tables, None)) is None:
            return pa.concat_tables(held or [schema.empty_table()])
        held.append(table)
        size += table.get_total_buffer_size()
    with tempfile.TemporaryFile() as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for table in chain((held.pop(0) for _ in range(len(held))), tables):
                writer.write_table(table)
        file.flush()
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return pa.ipc.open_stream(pa.py_buffer(mapped)).read_all()
