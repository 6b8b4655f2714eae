"""What a job met on its way through the rows, in a form that merges across batches and machines."""

import math
import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ringfence.errors import InputError
from ringfence.files.arrow.parse_numbers import is_text
from ringfence.files.points.source import Batch, PointSchema
from ringfence.geometry.core.arrays import FloatArray

_EXAMPLES = 3
_PROBES = 2000
_TOTAL = re.compile(r"\W*((grand )?totals?|sum|summe|gesamt|합계|총계)\W*", re.IGNORECASE)


class Picture(Protocol):
    """A bounded sample of the points, for drawing."""

    def add(self, x: FloatArray, y: FloatArray, kinds: Any) -> None: ...

    def merge(self, other: Any, codes: Any = None) -> None: ...


class Example(NamedTuple):
    file: str
    row: int  # From 1, not counting the header or blank rows.
    cells: str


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
    sum_x: float = 0.0
    last_total: float | None = None  # The last row's x, if that row is usable and says "Total".
    picture: Picture | None = None
    notes: list[str] = field(default_factory=list)

    @property
    def usable(self) -> int:
        return self.rows - self.unusable

    def screen(
        self, batch: Batch, layout: PointSchema, *, degrees: bool
    ) -> NDArray[np.bool_] | None:
        """Count a batch's rows, and return which have usable coordinates: None if all do."""
        x, y = batch.x, batch.y
        self.rows = len(x)
        x_limit, y_limit = (360, 90) if degrees else (np.finfo(float).max,) * 2
        step = len(x) // _PROBES + 1
        self.probes = np.column_stack([x[::step], y[::step]])
        if len(x) and abs(x[-1]) <= x_limit and abs(y[-1]) <= y_limit and _says_total(batch):
            self.last_total = x[-1]
        with np.errstate(over="ignore", invalid="ignore"):
            self.sum_x = x.sum(where=np.isfinite(x)).item()
        if _all_within(x, x_limit) and _all_within(y, y_limit):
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
        self.sum_x += later.sum_x
        self.last_total = later.last_total if later.rows else self.last_total
        self.examples = (self.examples + later.examples)[:_EXAMPLES]
        if len(self.probes) < _PROBES:
            self.probes = np.concatenate([self.probes, later.probes])
        if self.picture is None:
            self.picture = later.picture
        elif later.picture is not None:
            self.picture.merge(later.picture)
        self.notes += [note for note in later.notes if note not in self.notes]

    def refuse_totals_row(self) -> None:
        """A spreadsheet's last row of sums is no point. "Total" alone could be a place's name."""
        if (
            self.last_total
            and self.usable > 2
            and math.isclose(2 * self.last_total, self.sum_x, rel_tol=1e-3)
        ):
            raise InputError(
                f"the last row, {self.rows:,}, holds totals and is no point. Remove it"
            )

    def warnings(self, layout: PointSchema, *, swapped: bool = False) -> list[str]:
        """Signs that the result is not what the user wanted."""
        swap = _swap_advice(layout)
        if swapped:
            return [f"Almost no point matches, but many would with the coordinates swapped. {swap}"]
        if self.beyond_pole:
            return [
                f"Latitude is beyond \N{PLUS-MINUS SIGN}90 in {self.beyond_pole:,} of "
                f"{self.rows:,} rows. {swap} If they are not degrees, give --points-crs, as a "
                "code or none."
            ]
        if self.rows and not self.usable:
            return [f"No row has usable coordinates. The first has {self.examples[0].cells}."]
        return []


def _says_total(batch: Batch) -> bool:
    cells = (column[-1].as_py() for column in batch.table.columns if is_text(column.type))
    return any(cell and _TOTAL.fullmatch(cell) for cell in cells)


def _all_within(values: FloatArray, limit: float) -> bool:
    return not len(values) or bool(-limit <= values.min() and values.max() <= limit)


def _swap_advice(layout: PointSchema) -> str:
    if layout.columns is None:
        return "The geometry may have its axes swapped."
    x, y = (repr(layout.schema.names[at].strip()) for at in layout.columns[:2])
    first, second = ("lon", "lat") if layout.lonlat else ("x", "y")
    return f"If the columns are swapped, give --{first} {y} --{second} {x}."
