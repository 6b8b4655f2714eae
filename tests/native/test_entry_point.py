"""A kernel takes exactly the arguments that its machine code can read."""

import sys
from typing import NamedTuple

import numpy as np
import pytest

from ringfence.native.compiler import kernel
from ringfence.native.types import Column, FloatRows, OutInts


class Table(NamedTuple):
    rows: FloatRows
    at: tuple[int, int]


@kernel
def probe(table: Table, column: Column, scale: float, flag: bool, out: OutInts):
    if scale == 0:
        raise ValueError("no scale")
    out[0] = len(column)
    return table.rows[table.at] * scale + column[-1], not flag


def arguments(**changes):
    table = Table(np.arange(6.0).reshape(2, 3), (1, 2))
    usual = {"column": np.arange(9.0)[::-4], "scale": -1.0, "flag": True, "out": np.zeros(1, "i8")}
    return {"table": table, **usual, **changes}


def read_only(array):
    array.flags.writeable = False
    return array


def test_values_go_in_and_come_out():
    given = arguments()
    assert probe(*given.values()) == probe(**given) == (-5.0, False)
    assert given["out"].tolist() == [3]


@pytest.mark.parametrize(
    "changes",
    [
        {"scale": -1},
        {"scale": np.float32(-1), "flag": np.True_},
        {"column": read_only(np.zeros(1))},
        {"column": np.zeros(1).view(np.recarray)},
        {"out": np.zeros(1, np.longlong)},
        {"table": (np.full((1, 1), 5.0), (np.int32(0), 0))},
    ],
)
def test_other_forms_of_the_same_values(changes):
    assert probe.direct(*arguments(**changes).values()) == (-5.0, False)


@pytest.mark.parametrize(
    ("position", "changes"),
    [
        (1, {"table": None}),
        (1, {"table": (np.zeros((2, 3)),)}),
        (1, {"table": Table(np.zeros((2, 3), order="F"), (0, 0))}),
        (1, {"table": Table(np.zeros((2, 3)), [0, 0])}),
        (2, {"column": [0.0]}),
        (2, {"column": np.zeros((1, 1))}),
        (2, {"column": np.zeros(1, "f4")}),
        (2, {"column": np.zeros(1, "i8")}),
        (2, {"column": np.zeros(1, np.dtype("f8").newbyteorder())}),
        (5, {"out": np.zeros(1, "u8")}),
        (5, {"out": np.zeros(4, "i8")[::2]}),
        (5, {"out": read_only(np.zeros(1, "i8"))}),
    ],
)
def test_memory_of_another_form_is_refused(position, changes):
    with pytest.raises(TypeError, match=f"argument {position} of probe must be"):
        probe.direct(*arguments(**changes).values())


def test_errors_reach_the_caller():
    with pytest.raises(TypeError, match="probe takes 5 arguments"):
        probe(1.0)
    with pytest.raises(TypeError, match="real number"):
        probe(**arguments(scale="1"))
    with pytest.raises(OverflowError):
        probe(**arguments(table=(np.zeros((1, 1)), (2**70, 0))))
    with pytest.raises(ValueError, match="no scale"):
        probe(**arguments(scale=0))


def test_calls_leak_no_references():
    given = list(arguments(scale=2.5).values())
    watched = [given[0], *given[0], given[1], given[2], given[4]]
    before = list(map(sys.getrefcount, watched))
    for _ in range(10):
        probe(*given)
    assert list(map(sys.getrefcount, watched)) == before
