"""A float as an integer times a power of two."""

from ringfence.native.compiler import inlined
from ringfence.native.intrinsics import float_bits

# `abs(value)` is `significand * 2**(exponent - EXPONENT_BIAS)`.
EXPONENT_BIAS = 1075


@inlined
def unpack_float(value: float) -> tuple[int, int]:
    """The significand and the biased exponent of a finite float."""
    bits = float_bits(value)
    exponent, fraction = bits >> 52 & 0x7FF, bits & ((1 << 52) - 1)
    # Subnormals have no leading one, and share the scale of exponent 1.
    return fraction | 1 << 52 if exponent else fraction << 1, exponent
