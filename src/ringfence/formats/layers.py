"""What every reader gives, which is layers, and the choice of one where there are several."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Literal

import pyarrow as pa

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import ReadOptions
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, InputWarning, Option, naming
from ringfence.formats.input_file import InputFile, allow_streaming, check_ratio, check_workbook
from ringfence.formats.registry import EXCEL, load
from ringfence.formats.source import Source
from ringfence.shapes.zone_tables import features_of_table

#: A layer of tracks has fixes that its format marks as such, as GPX does beside its waypoints.
Kind = Literal["point", "line", "polygon", "track"]
#: From the names of a layer's fields, the positions of those that are needed, or None for all.
FieldPicker = Callable[[list[str]], Collection[int] | None]
_BATCH_ROWS = 2**17
_ALWAYS_HELD_BYTES = 2**28


@dataclass
class Layer(ABC):
    """One table of a file. It is read once, as rows or as features. Errors do not name the file."""

    file: InputFile
    name: str
    part: str | None = field(default=None, kw_only=True)

    #: Whether it has divisions that only reading finds, such as sheets. `part` names one of them.
    has_parts: ClassVar[bool] = False

    @abstractmethod
    def holds(self, kind: Kind) -> bool:
        """Whether it is a layer for this kind of geometry."""

    @abstractmethod
    def rows(self, options: ReadOptions) -> Source:
        """Its rows in batches, with their coordinates."""

    @abstractmethod
    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        """All of it, to make zones of.

        With a `crs`, the file's own need not be readable. `circles` says that a radius was given.
        Fields that `pick` leaves out may be missing.
        """

    @property
    def is_wgs84_by_default(self) -> bool:
        """Whether its format says so, so that taking it for WGS 84 is no guess."""
        return False

    def is_called(self, name: str) -> bool:
        return name == self.name

    def is_empty(self) -> bool:
        return False

    def joined(self, layers: Sequence["Layer"]) -> "Layer | None":
        """These layers as one, if they only sort one map, as a KML file's folders do."""
        return None


def zone_kinds(circles: bool) -> Sequence[Kind]:
    """The kinds of geometry that zones are made of, best first."""
    return ["point"] if circles else ["polygon", "line", "point"]


def row_kinds(options: ReadOptions) -> Sequence[Kind]:
    """The same for the rows of a job."""
    if options.tracks:
        return ["track", "point"]
    return ["point", "polygon", "line"] if options.shapes else ["point"]


def choose_layer(
    label: str,
    layers: Sequence[Layer],
    name: str | None,
    kinds: Sequence[Kind],
    *,
    whole_map: bool = False,
) -> Layer:
    """The layer of that name, or else the only one that holds the first kind that any does."""
    if len(layers) == 1 and layers[0].has_parts:
        return replace(layers[0], part=name)
    if name is not None:
        return _named(label, layers, name)
    if len(layers) == 1:
        return layers[0]
    empty: list[Layer] = []
    for kind in kinds:
        fitting = [layer for layer in layers if _holds(layer, kind)]
        if len(fitting) > 1 or len(kinds) > 1:
            empty, fitting = empty or fitting, [each for each in fitting if not _is_empty(each)]
        if len(fitting) == 1:
            return fitting[0]
        if fitting and (whole_map or kind == "track") and (joined := fitting[0].joined(fitting)):
            return joined
        if fitting:
            raise InputError(
                f"{label} has {len(fitting)} layers that may hold the {kind}s: choose with ",
                Option("points_layer"),
                f" from {_listed(fitting)}",
            )
    if not empty:
        lack = f"{label} has no {kinds[0]}s"
        if not layers:
            raise InputError(lack)
        choose = f"{lack} that show in {_listed(layers)}: choose a layer with "
        raise InputError(choose, Option("points_layer"))
    return empty[0]


def _named(label: str, layers: Sequence[Layer], name: str) -> Layer:
    fitting = [layer for layer in layers if layer.is_called(name)]
    if not fitting:
        raise InputError(f"{label} has no layer {name!r}; its layers are {_listed(layers)}")
    if len(fitting) > 1:
        raise InputError(f"{label} has several layers named {name!r}: give one file alone")
    return fitting[0]


def _holds(layer: Layer, kind: Kind) -> bool:
    with naming(layer.file.label):
        return layer.holds(kind)


def _is_empty(layer: Layer) -> bool:
    with naming(layer.file.label):
        return layer.is_empty()


def _listed(layers: Sequence[Layer]) -> str:
    return ", ".join(repr(layer.name) for layer in layers)


class TableLayer(Layer):
    """Its `part` is a workbook's sheet."""

    has_parts = True

    def holds(self, kind: Kind) -> bool:
        return True

    def is_called(self, name: str) -> bool:
        return name.casefold() in (self.name.casefold(), self.file.stem.casefold())

    def rows(self, options: ReadOptions) -> Source:
        file = self.file
        if file.format is EXCEL:
            check_workbook(file)
        elif file.format.is_text and not options.cells_only:
            allow_streaming(file)
        options = replace(options, layer=self.part, encoding=file.encoding)
        source: Source = load(str(file.format.rows))(file, options)
        return source._replace(
            pieces=lambda rows, keep: (
                piece._replace(progress=piece.progress or file.progress())
                for piece in source.pieces(rows, keep)
            )
        )

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        if self.part and self.file.format is not EXCEL and not self.is_called(self.part):
            raise InputError("it is one table, and has no layers: leave out ", Option("layer"))
        table, notes = self.read_whole()
        # A delimiter at the end of every line makes a column with no name and no cells.
        if table.column_names[-1:] == [""] and table.columns[-1].unique().to_pylist() == [""]:
            table = table.remove_column(table.num_columns - 1)
        return features_of_table(table).noting(*notes)

    def read_whole(self) -> tuple[pa.Table, list[InputWarning]]:
        """The cells, with the schema's metadata, whether or not there are coordinate columns."""
        source = self.rows(ReadOptions(cells_only=True))
        if self.file.format.counts_rows:
            check_limits(zones=source.rows)
        schema = source.layout.schema
        tables, rows, size = [], 0, 0
        for piece in source.pieces(_BATCH_ROWS, None):
            tables.append(pa.Table.from_arrays(piece.load().table.columns, schema=schema))
            rows, size = rows + len(tables[-1]), size + tables[-1].nbytes
            check_limits(zones=rows)
            if size > _ALWAYS_HELD_BYTES and (stored := self.file.stored_size):
                check_ratio(size, stored)  # Parquet and Arrow are compressed within.
        return pa.concat_tables([schema.empty_table(), *tables]), list(source.notes)
