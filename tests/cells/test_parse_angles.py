from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ringfence.cells.numbers import to_degrees
from ringfence.errors import InputError


@pytest.mark.parametrize(
    ("text", "latitude"),
    [
        ("23°30'00\"S", -23.5),
        ("23° 30\N{PRIME} 00\N{DOUBLE PRIME} S", -23.5),
        ("23º30\N{RIGHT SINGLE QUOTATION MARK}0''s", -23.5),
        ("S 23 30", -23.5),
        ("-0°30'", -0.5),
        ("N45 30.000", 45.5),
        ("45°06,0' N", 45.1),
        ("45:30:36", 45.51),
        ("45-30-36.00N", 45.51),
        ("45d30m36s", 45.51),
        ("45d 30m 36s S", -45.51),
        ("45 deg 30' 36.00\" N", 45.51),
        ("41.5N", 41.5),
        ("41,5° South", -41.5),
        ("-41.5 S", -41.5),
        ("4530.000N", 45.5),
        ("0012.0S", -0.2),
        ("453036N", 45.51),
        ("41.5E", np.nan),
        ("N41.5S", np.nan),
        ("45°75'", np.nan),
        ("45.5°30'", np.nan),
        ("45°30.5'10\"", np.nan),
        ("30'", np.nan),
        ("12 km", np.nan),
        ("2024-01-05", np.nan),
        (None, np.nan),
    ],
)
def test_forms(text, latitude):
    np.testing.assert_equal(to_degrees(pa.array([text, "1", "2°N"]), 1), [latitude, 1, 2])


@given(st.integers(0, 179), st.integers(0, 59), st.integers(0, 60 * 10**6 - 1))
def test_an_angle_is_the_nearest_float(degrees, minutes, micros):
    text = f"{degrees}°{minutes}'{micros // 10**6}.{micros % 10**6:06}\"W"
    exact = degrees + Fraction(minutes, 60) + Fraction(micros, 3600 * 10**6)
    assert to_degrees(pa.array([text]), 0)[0] == -float(exact)


def test_o_is_east_or_west():
    with pytest.raises(InputError, match="hemisphere O"):
        to_degrees(pa.array(["9°30'O"]), 0)
