"""What the convex and the concave hulls of groups share: a mapping from label to hull."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from ringfence.cells.group_labels import label_key
from ringfence.coordinates.points import Plane
from ringfence.core.arrays import IntArray, frozen
from ringfence.shapes.enclosing.hull import Hull, Rows

if TYPE_CHECKING:
    from ringfence.shapes.polygon import Polygon

Labels = NDArray[np.generic]
Outline = TypeVar("Outline", bound="Hull | Polygon")


class ByLabel(Mapping[Hashable, Outline]):
    """Hulls as flat arrays, in order of their labels' first appearance."""

    _places: dict[Hashable, int] | None = None  # Found when it is first needed.

    def __init__(
        self,
        labels: Labels,
        counts: IntArray,
        starts: IntArray,
        indices: IntArray,
        vertices: Rows,
        plane: Plane,
    ) -> None:
        self._labels, self._counts, self._starts = frozen(labels), frozen(counts), frozen(starts)
        self._indices, self._vertices, self._plane = frozen(indices), frozen(vertices), plane

    @property
    def labels(self) -> Labels:
        """Each group's label. Missing labels form one group."""
        return self._labels

    @property
    def counts(self) -> IntArray:
        """How many points each group has."""
        return self._counts

    @property
    def indices(self) -> IntArray:
        """The corners of all the hulls, one after another, as positions in the input."""
        return self._indices

    @property
    def vertices(self) -> Rows:
        """The input's own rows at `indices`."""
        return self._vertices

    @property
    def starts(self) -> IntArray:
        """Where each hull starts in `indices`, and then where the last one ends."""
        return self._starts

    def _positions(self) -> dict[Hashable, int]:
        if self._places is None:
            labels = self._labels if self._labels.dtype.kind in "Mm" else self._labels.tolist()
            self._places = {label_key(label): position for position, label in enumerate(labels)}
        return self._places

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._positions())

    def __len__(self) -> int:
        return len(self._labels)

    @property
    def __geo_interface__(self) -> dict[str, object]:
        features = [
            {"type": "Feature", "properties": {"label": label}, "geometry": hull.__geo_interface__}
            for label, hull in self.items()
        ]
        return {"type": "FeatureCollection", "features": features}

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self):,} groups of {self._counts.sum():,} points in all>"
        )
