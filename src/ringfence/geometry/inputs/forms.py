"""The forms of points and options that the public functions take, as types."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike


class HasXY(Protocol):
    """One point as an object, such as a `pygame.Vector2` or a shapely `Point`."""

    @property
    def x(self) -> float: ...

    @property
    def y(self) -> float: ...


Number: TypeAlias = float | np.floating[Any] | np.integer[Any]
#: One point, or its x.
PointLike: TypeAlias = Number | Sequence[Number] | HasXY
#: Rows of points, a table of them, or their x.
PointsLike: TypeAlias = ArrayLike | Iterable[Any] | HasXY
