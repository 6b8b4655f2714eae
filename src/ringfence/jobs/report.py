"""A job's one report, which the command prints and the library warns from.

Each batch fills a report of its own. They merge across threads and machines, and the job's
`finish` adds what only the whole table can show.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ringfence.cells.columns import is_text
from ringfence.coordinates.crs import MAX_LONGITUDE
from ringfence.coordinates.resolve import Batch, PointSchema
from ringfence.core.arrays import BoolArray, FloatArray
from ringfence.errors import InputError, InputWarning, Note, Option, Part, counted, warn_all
from ringfence.jobs.sample import PointSample
from ringfence.kernels.measure.rings import all_within
from ringfence.shapes.placement import Fit

_EXAMPLES = 3
_PROBES = 2000
_TOTAL = re.compile(r"\W*((grand )?totals?|sum|summe|gesamt|합계|총계)\W*", re.IGNORECASE)


class Example(NamedTuple):
    """A row without usable coordinates."""

    file: str
    row: int  # From 1, not counting the header or blank rows.
    cells: str

    def __str__(self) -> str:
        return f"row {self.row:,}{f' of {self.file}' if self.file else ''}: {self.cells}"


def _finite_sum(x: FloatArray) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        total = float(x.sum())
        return total if math.isfinite(total) else float(x.sum(where=np.isfinite(x)))


def _says_total(batch: Batch) -> bool:
    cells = (column[-1].as_py() for column in batch.table.columns if is_text(column.type))
    return any(cell and _TOTAL.fullmatch(cell) for cell in cells)


@dataclass
class Report:
    rows: int = 0
    unusable: int = 0
    beyond_pole: int = 0
    matched: int = 0  # Rows that a zone covers.
    near: int = 0  # Other rows, which took the nearest zone.
    several: int = 0  # Rows that several zones cover, if only on their borders.
    overlapping: bool = False  # Whether a row lay inside several, and no rule for that was given.
    in_box: bool = False  # Whether any row lay in the zones' bounding box.
    has_shapes: bool = False  # Whether any row was a polygon, a line or several points.
    fit: Fit = field(default_factory=Fit)
    examples: list[Example] = field(default_factory=list)
    probes: FloatArray = field(default_factory=lambda: np.empty((0, 2)))  # To try swapped.
    # These show a spreadsheet's last row of sums, which is no point.
    sum_x: float = 0.0
    total_x: float | None = None  # The last row's x, if that row is usable and says "Total".
    sample: PointSample | None = None  # To draw.
    messages: list[InputWarning] = field(default_factory=list)  # Warnings, guesses and other notes.
    headline: str = ""  # The counts, in a sentence or two.
    overlap_note: Note | None = None  # For the library, which has no headline to say it in.

    @property
    def usable(self) -> int:
        return self.rows - self.unusable

    @property
    def noun(self) -> str:
        return "row" if self.has_shapes else "point"

    def screen(self, batch: Batch, layout: PointSchema, *, degrees: bool) -> BoolArray | None:
        """Count a batch's rows, and return which have usable coordinates: None if all do."""
        x, y = batch.x, batch.y
        self.rows = len(x)
        if not len(x):
            return None
        x_limit, y_limit = (float(MAX_LONGITUDE), 90.0) if degrees else (np.finfo(float).max,) * 2
        step = len(x) // _PROBES + 1
        self.probes = np.array([x[::step], y[::step]]).T
        if any(map(is_text, batch.table.schema.types)):
            self.sum_x = _finite_sum(x)
            if abs(x[-1]) <= x_limit and abs(y[-1]) <= y_limit and _says_total(batch):
                self.total_x = x[-1]
        if batch.shapes is not None:  # A shape is usable if all its vertices are.
            x, y = batch.shapes.farthest_out()
        if all_within(x, x_limit) and all_within(y, y_limit):
            return None
        usable = (np.abs(x) <= x_limit) & (np.abs(y) <= y_limit)
        bad = np.flatnonzero(~usable)
        self.unusable = len(bad)
        self.beyond_pole = int(np.count_nonzero(np.isfinite(y[bad]) & (np.abs(y[bad]) > y_limit)))
        self.examples = [
            Example("", row + 1, layout.describe(batch, row)) for row in bad[:_EXAMPLES].tolist()
        ]
        return usable

    def locate(self, file: str, rows_before: int) -> None:
        """Number the examples from the start of their file, and not of their batch."""
        self.examples = [e._replace(file=file, row=rows_before + e.row) for e in self.examples]

    def merge(self, later: "Report") -> None:
        self.rows += later.rows
        self.unusable += later.unusable
        self.beyond_pole += later.beyond_pole
        self.matched += later.matched
        self.several += later.several
        self.near += later.near
        self.overlapping |= later.overlapping
        self.in_box |= later.in_box
        self.has_shapes |= later.has_shapes
        self.fit += later.fit
        self.sum_x += later.sum_x
        self.total_x = later.total_x if later.rows else self.total_x
        self.examples = (self.examples + later.examples)[:_EXAMPLES]
        if not len(self.probes):
            self.probes = later.probes
        elif len(self.probes) < _PROBES:
            self.probes = np.concatenate([self.probes, later.probes])
        if self.sample is None:
            self.sample = later.sample
        elif later.sample is not None:
            self.sample.merge(later.sample)
        self.add(later.messages)

    def add(self, messages: Iterable[InputWarning]) -> None:
        """Keep each message once."""
        if later := list(messages):
            self.messages = list({each.parts: each for each in [*self.messages, *later]}.values())

    def warn(self, *, stacklevel: int) -> None:
        """Warn of all that the command's summary would say, and of the gravest first."""
        messages = [*self.messages, *filter(None, [self.overlap_note])]
        if self.unusable:
            rows = counted(self.unusable, "row")
            messages.insert(
                0, Note(f"No usable coordinates in {rows}, first in {self.examples[0]}.")
            )
        messages.sort(key=lambda message: isinstance(message, Note))
        warn_all(messages, stacklevel=stacklevel + 1)

    def refuse_totals_row(self) -> None:
        """The word alone could be a place's name, so the sum must be right too."""
        total = self.total_x
        if self.usable > 2 and total and math.isclose(2 * total, self.sum_x, rel_tol=1e-3):
            raise InputError(
                f"the last row, {self.rows:,}, holds totals and is no point. Remove it"
            )

    def coordinate_warnings(
        self, layout: PointSchema, *, swapped: bool = False
    ) -> list[InputWarning]:
        """Signs that the coordinates were misread."""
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
