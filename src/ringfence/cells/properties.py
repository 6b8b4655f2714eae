"""JSON values as Arrow columns, with no value changed on the way."""

import contextlib
from collections.abc import Container, Mapping, Sequence
from itertools import chain
from operator import itemgetter, methodcaller
from typing import Any

import pyarrow as pa

from ringfence.cells.frames import object_text, table_of
from ringfence.errors import InputError

_NULL = type(None)
_JSON_TYPES = {_NULL, bool, int, float, str, list, dict}


class ColumnType:
    """Numbers or booleans where one type holds every value seen unchanged, and otherwise text."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()
        self._largest = 0

    def see(self, values: Sequence[Any]) -> "ColumnType":
        kinds = set(map(type, values))
        self._kinds |= kinds - {_NULL}
        if int in kinds:
            whole = values if len(kinds) == 1 else [each for each in values if type(each) is int]
            self._largest = max(self._largest, max(whole), -min(whole))
        return self

    @property
    def is_scalar(self) -> bool:
        """Whether no value has to be turned into text."""
        return self._kinds <= {str} or self.type != pa.string()

    @property
    def type(self) -> pa.DataType:
        if self._kinds == {bool}:
            return pa.bool_()
        if self._kinds == {int} and self._largest < 2**63:
            return pa.int64()
        if float in self._kinds and self._kinds <= {int, float} and self._largest <= 2**53:
            return pa.float64()
        return pa.string()

    def array(self, values: Sequence[object]) -> pa.Array:
        try:
            return pa.array(values if self.is_scalar else list(map(object_text, values)), self.type)
        except UnicodeEncodeError as error:
            raise InputError(f"the text {error.object[:40]!r} is not valid Unicode") from error


def columns_of(rows: Sequence[Mapping[str, object]]) -> dict[str, list[object]]:
    """Each name's value in every row, with None where a row lacks it."""
    names = dict.fromkeys(chain.from_iterable(rows))
    if len(names) > 1 and set(map(len, rows)) == {len(names)}:  # Each row is then fetched once.
        columns = zip(*map(itemgetter(*names), rows), strict=True)
        return dict(zip(names, map(list, columns), strict=True))
    return {name: list(map(methodcaller("get", name), rows)) for name in names}


def properties_of(
    features: Sequence[Mapping[str, Any]], first: int = 0
) -> tuple[list[object], dict[str, list[object]]]:
    """The features' ids, and their properties by name. `first` is the first one's number."""
    rows = [feature.get("properties") or {} for feature in features]
    if set(map(type, rows)) - {dict}:
        for number, row in enumerate(rows, first):
            if not isinstance(row, Mapping):
                raise InputError(f"feature {number}: its properties are not a JSON object")
    return list(map(methodcaller("get", "id"), features)), columns_of(rows)


def id_name(properties: Container[object]) -> str:
    """The column for the features' own ids: `id`, or `feature_id` if a property has that name."""
    name = "id"
    while name in properties:
        name = f"feature_{name}"
    return name


def attribute_table(features: Sequence[Mapping[str, Any]]) -> pa.Table:
    """The features' properties, led by their `id` if they have one."""
    ids, columns = properties_of(features)
    if ids.count(None) < len(ids):
        columns = {id_name(columns): ids} | columns
    arrays = {column_name(name): _column(values) for name, values in columns.items()}
    return table_of(list(arrays.values()), list(arrays), len(features))


def column_name(name: object) -> str:
    """The name as text, if Arrow can hold it."""
    return ColumnType().array([str(name)])[0].as_py()


def _column(values: list[object]) -> pa.Array:
    if set(map(type, values)) - _JSON_TYPES:  # A mapping in memory may hold dates, or NumPy's.
        with contextlib.suppress(pa.ArrowException, OverflowError, TypeError):
            return pa.array(values)
    return ColumnType().see(values).array(values)
