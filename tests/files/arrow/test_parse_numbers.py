import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringfence.errors import InputError
from ringfence.files.arrow.parse_numbers import DEGREES, MARKS, to_floats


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
