"""What the hulls of groups share, in the plane and in space."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ringfence.cells.group_labels import Labels, label_key, number_labels
from ringfence.coordinates.points import Plane
from ringfence.core.arrays import IntArray, frozen
from ringfence.core.lazy import lazy_property
from ringfence.core.threads import run_interruptibly
from ringfence.kernels.grouping import sort_by_group
from ringfence.shapes.enclosing.hull import Rows

HullType = TypeVar("HullType")


class ByLabel(Mapping[Hashable, HullType]):
    """A read-only mapping from label to hull, kept as flat arrays."""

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

    @lazy_property
    def _positions(self) -> dict[Hashable, int]:
        labels = self._labels if self._labels.dtype.kind in "Mm" else self._labels.tolist()
        return {label_key(label): position for position, label in enumerate(labels)}

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._positions)

    def __len__(self) -> int:
        return len(self._labels)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__}: {len(self):,} groups of {self._counts.sum():,} points in all>"
        )


def labelled_runs(
    groups: ArrayLike | Iterable[Hashable], size: int
) -> tuple[Labels, IntArray, IntArray | None]:
    """The distinct labels of `size` points, where each group starts, and the rows by group, or
    None if they are in that order already."""

    def gather() -> tuple[Labels, IntArray, IntArray | None]:
        labels, (firsts, numbers) = number_labels(groups, size)
        if (numbers[:-1] <= numbers[1:]).all():
            return labels, np.append(firsts, size), None
        return labels, *sort_by_group(numbers, len(labels))

    return run_interruptibly(gather, size=size)
