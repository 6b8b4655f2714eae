"""Which layer to read, where a file, folder or zip has several."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypeVar

from ringfence.errors import InputError, Option


class _Named(Protocol):
    @property
    def name(self) -> str: ...

    def holds(self, kind: str) -> bool:
        """Whether it is a layer for this kind of geometry: "point", "line" or "polygon"."""

    def is_empty(self) -> bool: ...


AnyLayer = TypeVar("AnyLayer", bound=_Named)


def choose_layer(
    path: str | Path, layers: Sequence[AnyLayer], name: str | None, *kinds: str
) -> AnyLayer:
    """The layer of that name, or else the only one that holds the first kind that any does."""
    if name is not None:
        fitting = [layer for layer in layers if layer.name == name]
        if not fitting:
            raise InputError(f"{path} has no layer {name!r}; its layers are {_listed(layers)}")
        if len(fitting) > 1:
            raise InputError(f"{path} has several layers named {name!r}: give one file alone")
        return fitting[0]
    if len(layers) == 1:
        return layers[0]
    empty: list[AnyLayer] = []
    for kind in kinds:
        fitting = [each for each in layers if each.holds(kind)]
        if len(fitting) > 1 or len(kinds) > 1:
            empty, fitting = empty or fitting, [each for each in fitting if not each.is_empty()]
        if len(fitting) > 1:
            raise InputError(
                f"{path} has {len(fitting)} {kind} layers: choose with ",
                Option("points_layer"),
                f" from {_listed(fitting)}",
            )
        if fitting:
            return fitting[0]
    if not empty:
        raise InputError(f"{path} has no {kinds[0]}s")
    return empty[0]


def _listed(layers: Sequence[_Named]) -> str:
    return ", ".join(repr(layer.name) for layer in layers)
