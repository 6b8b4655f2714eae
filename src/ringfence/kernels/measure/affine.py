"""Move, turn and scale vertices."""

import math

from ringfence.native.compiler import brief_kernel
from ringfence.native.types import FloatRows, OutFloatRows

Pair = tuple[float, float]


@brief_kernel
def transform(
    vertices: FloatRows, origin: Pair, scale: Pair, turn: Pair, shift: Pair, out: OutFloatRows
) -> bool:
    """Scale and `turn` (cosine, sine) about `origin`, then shift. Says whether all stay finite."""
    finite = True
    for i in range(len(out)):
        x, y = (vertices[i, 0] - origin[0]) * scale[0], (vertices[i, 1] - origin[1]) * scale[1]
        out[i, 0] = x * turn[0] - y * turn[1] + origin[0] + shift[0]
        out[i, 1] = x * turn[1] + y * turn[0] + origin[1] + shift[1]
        finite &= math.isfinite(out[i, 0]) and math.isfinite(out[i, 1])
    return finite
