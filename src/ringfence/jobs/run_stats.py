"""What a job met on its way through the rows, in a form that merges across batches and machines."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np

from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import InputWarning, Option, Part
from ringfence.formats.totals_row import Totals
from ringfence.kernels.measure.rings import all_within

_EXAMPLES = 3
_PROBES = 2000


class Picture(Protocol):
    """A bounded sample of the points, for drawing."""

    def add(self, x: FloatArray, y: FloatArray, kinds: Any) -> None: ...

    def merge(self, other: Any, codes: Any = None) -> None: ...


class Example(NamedTuple):
    """A row without usable coordinates."""

    file: str
    row: int  # From 1, not counting the header or blank rows.
    cells: str

    def __str__(self) -> str:
        return f"row {self.row:,}{f' of {self.file}' if self.file else ''}: {self.cells}"


@dataclass
class RunStats:
    rows: int = 0
    unusable: int = 0
    beyond_pole: int = 0
    matched: int = 0
    several: int = 0
    near: int = 0
    examples: list[Example] = field(default_factory=list)
    probes: FloatArray = field(default_factory=lambda: np.empty((0, 2)))
    totals: Totals = field(default_factory=Totals)
    picture: Picture | None = None
    notes: list[InputWarning] = field(default_factory=list)

    @property
    def usable(self) -> int:
        return self.rows - self.unusable

    def screen(self, batch: Batch, layout: PointSchema, *, degrees: bool) -> BoolArray | None:
        """Count a batch's rows, and return which have usable coordinates: None if all do."""
        x, y = batch.x, batch.y
        self.rows = len(x)
        if not len(x):
            return None
        x_limit, y_limit = (360.0, 90.0) if degrees else (np.finfo(float).max,) * 2
        all_usable = all_within(x, x_limit) and all_within(y, y_limit)
        step = len(x) // _PROBES + 1
        self.probes = np.column_stack([x[::step], y[::step]])
        last_is_usable = abs(x[-1]) <= x_limit and abs(y[-1]) <= y_limit
        self.totals = Totals.of(batch, last_is_usable=last_is_usable)
        if all_usable:
            return None
        usable = (np.abs(x) <= x_limit) & (np.abs(y) <= y_limit)
        bad = np.flatnonzero(~usable)
        self.unusable = len(bad)
        self.beyond_pole = int(np.count_nonzero(np.isfinite(y[bad]) & (np.abs(y[bad]) > y_limit)))
        self.examples = [
            Example("", row + 1, layout.describe(batch, row)) for row in bad[:_EXAMPLES].tolist()
        ]
        return usable

    def merge(self, later: "RunStats") -> None:
        self.rows += later.rows
        self.unusable += later.unusable
        self.beyond_pole += later.beyond_pole
        self.matched += later.matched
        self.several += later.several
        self.near += later.near
        if later.rows:
            self.totals = self.totals.followed_by(later.totals)
        self.examples = (self.examples + later.examples)[:_EXAMPLES]
        if len(self.probes) < _PROBES:
            self.probes = np.concatenate([self.probes, later.probes])
        if self.picture is None:
            self.picture = later.picture
        elif later.picture is not None:
            self.picture.merge(later.picture)
        self.add_notes(later.notes)

    def add_notes(self, notes: Iterable[InputWarning]) -> None:
        """Keep each message once."""
        self.notes = list({note.parts: note for note in [*self.notes, *notes]}.values())

    def refuse_totals_row(self) -> None:
        if self.usable > 2:
            self.totals.refuse(self.rows)

    def warnings(self, layout: PointSchema, *, swapped: bool = False) -> list[InputWarning]:
        """Signs that the result is not what the user wanted."""
        if swapped:
            cause = "Almost no point matches, but many would with the coordinates swapped. "
            return [InputWarning(cause, *_swap_advice(layout))]
        if self.beyond_pole:
            return [
                InputWarning(
                    f"Latitude is beyond \N{PLUS-MINUS SIGN}90 in {self.beyond_pole:,} of "
                    f"{self.rows:,} rows. ",
                    *_swap_advice(layout),
                    " If they are not degrees, give ",
                    Option("points_crs"),
                    ", as a code or none.",
                )
            ]
        if self.rows and not self.usable:
            first = self.examples[0].cells
            return [InputWarning(f"No row has usable coordinates. The first has {first}.")]
        return []


def _swap_advice(layout: PointSchema) -> list[Part]:
    if layout.columns is None:
        return ["The geometry may have its axes swapped."]
    x, y = (layout.schema.names[at].strip() for at in layout.columns[:2])
    first, second = ("lon", "lat") if layout.lonlat else ("x", "y")
    return ["If the columns are swapped, give ", Option(first, y), " ", Option(second, x), "."]
