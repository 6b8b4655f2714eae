"""A quotient from twice the precision, where that is enough to round it as big numbers would."""

import numpy as np

from ringfence.kernels.exact.double_double import ERROR, Pair, minus
from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import fma


@inlined
def rounded_quotient(
    offset: float, top: Pair, top_size: float, bottom: Pair, bottom_size: float
) -> float:
    """The float nearest to `offset + top / bottom`, or NaN if that is in doubt.

    Each size bounds the terms that made its number, as in `double_double.compare`.
    """
    inverse = 1 / bottom[0]
    high = top[0] * inverse
    low = (fma(-high, bottom[0], top[0]) + top[1] - high * bottom[1]) * inverse
    value, rest = minus((offset, 0.0), (-high, -low))
    doubt = bottom_size * abs(inverse)
    error = 4 * ERROR * (abs(offset) + top_size * abs(inverse) * doubt * doubt)
    is_sure = value + (rest + error) == value == value + (rest - error)
    return value if is_sure and doubt < 2.0**40 and abs(value) < np.inf else np.nan
