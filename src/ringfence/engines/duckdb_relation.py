"""Jobs on a DuckDB relation.

A connection runs one query at a time, so a relation cannot lazily read another of its connection
through Python, and a Python function in SQL is many times slower than a stream. So the job runs at
the call, and the result is a relation of the same connection over the finished Arrow batches.
"""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa

from ringfence.cells.columns import INT128, UINT128, flat_cells
from ringfence.engines.frames import large_integers_as_text
from ringfence.engines.steps import SummarySteps, TagSteps
from ringfence.formats.spool import Spool
from ringfence.jobs.stream import BATCH_ROWS

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation
    from duckdb.sqltypes import DuckDBPyType

_PART_ROWS = 8 * BATCH_ROWS
_MOST_HELD = 2**30

# Types that lose something in Arrow, and so travel as text.
_LOSSY = re.compile(r"\b(U?HUGEINT|BIT|BIGNUM|VARINT|TIME WITH TIME ZONE)\b")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")
# What stands for such text in a job, so that its labels and sums can be given their type again.
_ARROW_TYPES = {"HUGEINT": INT128, "UHUGEINT": UINT128} | {
    name: pa.opaque(pa.large_string(), name, "DuckDB")
    for name in ("UUID", "BIT", "BIGNUM", "TIME WITH TIME ZONE")
}


class DuckDBEngine(NamedTuple):
    relation: "DuckDBPyRelation"

    def empty(self) -> pa.Table:
        return self.head(0)

    def head(self, rows: int) -> pa.Table:
        table = self._exported().limit(rows).to_arrow_table()
        return _typed(table, self.relation.types)

    def tag(self, steps: TagSteps) -> "DuckDBPyRelation":
        tagged = Spool(steps.in_order(self._parts(_PART_ROWS)), memory=_MOST_HELD)
        table = pa.concat_tables(tagged.mapped() or [steps.alone(self.empty())])
        return self._imported(table, self.relation.types)

    def summarise(self, steps: SummarySteps[Any]) -> "DuckDBPyRelation":
        gathered = steps.gather(self._parts(BATCH_ROWS, steps.used), whole=True)
        return self._imported(steps.finish(gathered, pa.table({})))

    def _parts(self, rows: int, positions: Sequence[int] | None = None) -> Iterator[pa.Table]:
        types = self.relation.types
        types = types if positions is None else [types[at] for at in positions]
        with self._exported(positions).to_arrow_reader(rows) as reader:
            for batch in reader:
                yield _typed(pa.Table.from_batches([batch]), types)

    def _exported(self, positions: Sequence[int] | None = None) -> "DuckDBPyRelation":
        names, types = self.relation.columns, self.relation.types
        cells = [
            f"#{at + 1}{'::VARCHAR' if _is_lossy(types[at]) else ''} AS {_quoted(names[at])}"
            for at in (range(len(names)) if positions is None else positions)
        ]
        return self.relation.project(", ".join(cells))

    def _imported(
        self, table: pa.Table, types: Sequence["DuckDBPyType"] = ()
    ) -> "DuckDBPyRelation":
        """The table as a relation of the same connection, whose first columns have these types."""
        marked = {str(kind): name for name, kind in _ARROW_TYPES.items()}
        wanted = [
            *map(str, types),
            *(marked.get(str(f.type)) for f in list(table.schema)[len(types) :]),
        ]
        columns = {f"c{at}": _untyped(table, at) for at in range(table.num_columns)}
        found = _relation_of(pa.table(columns), beside=self.relation)
        cells = [
            f"#{at + 1}{'' if kind in (None, str(now)) else f'::{kind}'} AS {_quoted(name)}"
            for at, (name, kind, now) in enumerate(
                zip(table.column_names, wanted, found.types, strict=True)
            )
        ]
        return found.project(", ".join(cells))


def _typed(table: pa.Table, types: Sequence["DuckDBPyType"]) -> pa.Table:
    for at, kind in enumerate(map(_ARROW_TYPES.get, map(str, types))):
        if kind is not None:
            cells = flat_cells(table.column(at)).cast(kind)
            table = table.set_column(at, table.column_names[at], cells)
    return table


def _untyped(table: pa.Table, at: int) -> pa.ChunkedArray:
    column = table.column(at)
    if isinstance(column.type, pa.OpaqueType) and column.type in _ARROW_TYPES.values():
        return pa.chunked_array([chunk.storage for chunk in column.chunks], pa.large_string())
    return large_integers_as_text(table.column_names[at], column)


def _relation_of(table: pa.Table, beside: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """The table on another relation's connection, with nothing left in its catalog.

    A relation does not give out its connection, so `from_arrow` cannot be called. SQL can scan a
    Python object in place, but not if the connection forbids it. The rows then go as constants.
    """
    allowed = (
        "current_setting('enable_external_access'), current_setting('python_enable_replacements')"
    )
    if all(_query(beside, f"SELECT {allowed}").fetchall()[0]):
        name = _unique_name()
        return _query(beside, f"FROM {name}", **{name: table})
    import duckdb

    # DuckDB writes each column of each batch as the text of a list, and reads that back exactly.
    with duckdb.connect() as own:
        source = own.from_arrow(table.slice(0, 0))
        types = [duckdb.list_type(kind) for kind in source.types]
        lists = ", ".join(f"list({name})::VARCHAR" for name in table.column_names)
        own.execute("SET threads = 1")  # So that a list keeps the rows' order.
        texts = [
            own.from_arrow(table.slice(start, BATCH_ROWS)).aggregate(lists).fetchall()[0]
            for start in range(0, max(len(table), 1), BATCH_ROWS)
        ]
    batches = _query(beside, "SELECT 1").project(
        *(
            duckdb.FunctionExpression("unnest", duckdb.ConstantExpression(list(column))).alias(name)
            for name, column in zip(table.column_names, zip(*texts, strict=True), strict=True)
        )
    )
    return batches.project(", ".join(map("unnest({}::{})".format, table.column_names, types)))


def _query(relation: "DuckDBPyRelation", sql: str, **tables: pa.Table) -> "DuckDBPyRelation":
    """A query on a relation's connection. DuckDB looks for `tables` in the calling scope."""
    view = _unique_name()  # `query` always makes a view of the relation.
    empty = relation.limit(0)
    try:
        return eval("query(view, sql)", tables | {"query": empty.query, "view": view, "sql": sql})
    finally:
        empty.query(view, f"DROP VIEW {view}")


def _unique_name() -> str:
    return f"ringfence_{uuid.uuid4().hex}"


def _is_lossy(kind: "DuckDBPyType") -> bool:
    return _LOSSY.search(_QUOTED.sub("", str(kind))) is not None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
