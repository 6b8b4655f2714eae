import math
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringfence.cells import numbers
from ringfence.cells.numbers import DEGREES, MARKS, to_floats
from ringfence.errors import InputError


@given(st.from_regex(r"-?[0-9]{1,20}\.[0-9]{1,40}(e-?[0-2]?[0-9]{1,2})?", fullmatch=True))
def test_text_is_correctly_rounded(text):
    assert to_floats(pa.array([text]), DEGREES)[0] == float(text)
    assert to_floats(pa.array([text.replace(".", ","), "?"]), DEGREES)[0] == float(text)


@given(st.decimals(-180, 180, places=20))
def test_decimals_are_correctly_rounded(value):
    assert to_floats(pa.array([Decimal(value)], pa.decimal128(30, 20)), DEGREES)[0] == float(value)


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,234", ".", 1234),
        ("1,234", ",", 1.234),
        ("1.234", ",", 1234),
        ("0.234", ",", 0.234),
        ("1.234.567,5", ".", 1234567.5),
        ("1,234.5", ",", 1234.5),
        ("1\N{NO-BREAK SPACE}234,5", ",", 1234.5),
        ("\N{MINUS SIGN}\N{FULLWIDTH DIGIT THREE}.5\N{DEGREE SIGN}", ".", -3.5),
        ("3.5-", ".", -3.5),
        ("+3.5", ".", 3.5),
        ("33.87 S", ".", math.nan),
        ("(33.87)", ".", math.nan),
        ("1,2,3", ".", math.nan),
        ("0x10", ".", math.nan),
    ],
)
def test_notations(text, mark, value):
    np.testing.assert_equal(to_floats(pa.array([text]), MARKS[mark]), [value])


def test_an_integer_that_would_round_is_refused():
    with pytest.raises(InputError, match="9007199254740993"):
        to_floats(pa.array([2**53 + 1]), DEGREES)


def test_long_decimals_and_ties_are_correctly_rounded():
    rng = random.Random(0)
    cells = [f"{2**53 + 1}", f"{2**52}.5", f"{2**52 + 1}.5", f"{2**51}.25", "-0.0", "9" * 30]
    for _ in range(5000):
        value = rng.uniform(1, 2) * 2.0 ** rng.randrange(-20, 60)
        tie = (Decimal(value) + Decimal(math.nextafter(value, math.inf))) / 2
        cells += [f"{tie:f}"[: rng.randrange(1, 24)], f"-{value!r}"]
    expected = np.array([float(cell) for cell in cells])
    for mark in ".,":
        found = to_floats(pa.array([cell.replace(".", mark) for cell in cells]), DEGREES)
        assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("notation", [DEGREES, *MARKS.values()])
def test_plain_decimals_give_what_the_general_rules_give(notation):
    rng, pieces = random.Random(0), ["0", "1", "25", "234", ".", ",", "-", "+", " ", "e"]
    cells = pa.array(["".join(rng.choices(pieces, k=rng.randrange(6))) for _ in range(5000)])
    general = numbers._parse(cells, notation).to_numpy(zero_copy_only=False)
    np.testing.assert_array_equal(to_floats(cells, notation), general)
