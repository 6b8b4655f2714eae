"""Jobs on a DuckDB relation.

A connection runs one query at a time, so a relation cannot lazily read another of its connection
through Python, and a Python function in SQL is many times slower than a stream. So the job runs at
the call, and the result is a relation of the same connection over the finished Arrow batches.
"""

import re
import uuid
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np
import pyarrow as pa

from ringfence.cells.columns import INT128, UINT128, flat_cells
from ringfence.engines.frames import large_integers_as_text
from ringfence.engines.steps import Found, SummarySteps, TagSteps
from ringfence.engines.versions import check_version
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
_SQL_TYPES = {str(kind): name for name, kind in _ARROW_TYPES.items()}


class DuckDBEngine(NamedTuple):
    relation: "DuckDBPyRelation"

    def empty(self) -> pa.Table:
        check_version("duckdb")
        return self.head(0)

    def head(self, rows: int) -> pa.Table:
        table = self._exported().limit(rows).to_arrow_table()
        return _typed(table, self.relation.types)

    def tag(self, steps: TagSteps) -> "DuckDBPyRelation":
        tagged = Spool(steps.in_order(self._parts(_PART_ROWS)), memory=_MOST_HELD)
        table = pa.concat_tables(tagged.mapped() or [steps.alone(self.empty())])
        return self._imported(table, self.relation.types)

    def summarise(self, steps: SummarySteps[Found]) -> "DuckDBPyRelation":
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
        numbered = _untyped(table).rename_columns([f"c{at}" for at in range(table.num_columns)])
        found = _relation_of(numbered, beside=self.relation)
        cells = []
        for at, (field, now) in enumerate(zip(table.schema, found.types, strict=True)):
            kind = str(types[at]) if at < len(types) else _SQL_TYPES.get(str(field.type))
            as_kind = "" if kind in (None, str(now)) else f"::{kind}"
            cells.append(f"#{at + 1}{as_kind} AS {_quoted(field.name)}")
        return found.project(", ".join(cells))


def _typed(table: pa.Table, types: Sequence["DuckDBPyType"]) -> pa.Table:
    for at, kind in enumerate(map(_ARROW_TYPES.get, map(str, types))):
        if kind is not None:
            cells = flat_cells(table.column(at)).cast(kind)
            table = table.set_column(at, table.column_names[at], cells)
    return table


def _untyped(table: pa.Table) -> pa.Table:
    table = large_integers_as_text(table)
    for at, field in enumerate(table.schema):
        if str(field.type) in _SQL_TYPES:
            table = table.set_column(at, field.name, flat_cells(table.column(at)))
    return table


def _relation_of(table: pa.Table, beside: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """The table on another relation's connection, with nothing left in its catalog.

    A relation does not give out its connection, so `from_arrow` cannot be called. SQL can scan a
    Python object in place, but not if the connection forbids it. The rows then go as constants.
    """
    settings = ("enable_external_access", "python_enable_replacements")
    allowed = " AND ".join(f"current_setting('{name}')" for name in settings)
    if not _query(beside, f"SELECT {allowed}").fetchall()[0][0]:
        return _from_constants(table, beside)
    name = _unique_name()
    return _query(beside, f"FROM {name}", **{name: table})


def _from_constants(table: pa.Table, beside: "DuckDBPyRelation") -> "DuckDBPyRelation":
    """Another connection writes each column of each batch as a JSON list of its values' text.

    JSON's own numbers would round decimals, and DuckDB's text for nested lists loses backslashes.
    """
    import duckdb

    names = table.column_names
    with duckdb.connect(config={"threads": 1}) as writer:  # One thread keeps the rows' order.
        rows = writer.from_arrow(
            table.append_column("batch", [np.arange(len(table)) // BATCH_ROWS])
        )
        types = rows.types[:-1]
        as_text = list(map(_with_text_values, types))
        lists = ", ".join(map("to_json(list({0}::{1})) AS {0}".format, names, as_text))
        texts = rows.aggregate(f"batch, {lists}", "batch").order("batch").fetchnumpy()
    constants = {name: duckdb.ConstantExpression(texts[name].tolist()) for name in names}
    columns = [duckdb.FunctionExpression("unnest", constants[name]).alias(name) for name in names]
    cells = [
        duckdb.SQLExpression(f"unnest({name}::JSON::{text}[])").cast(kind)
        for name, text, kind in zip(names, as_text, types, strict=True)
    ]
    return _query(beside, "SELECT 1").project(*columns).project(*cells)


def _with_text_values(kind: "DuckDBPyType") -> str:
    """The type with the same nesting, and text for every value."""
    if kind.id not in ("list", "array", "map", "struct", "union"):
        return "VARCHAR"
    children = cast("list[tuple[str, DuckDBPyType]]", kind.children)
    if kind.id in ("list", "array"):
        return f"{_with_text_values(children[0][1])}[]"
    if kind.id == "map":
        return f"MAP(VARCHAR, {_with_text_values(children[1][1])})"
    members = children[1:] if kind.id == "union" else children  # A union's tag is first.
    fields = [
        f"{_quoted(name or f'v{at}')} {_with_text_values(member)}"
        for at, (name, member) in enumerate(members)
    ]
    return f"{kind.id}({', '.join(fields)})"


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
