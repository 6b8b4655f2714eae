"""`to_crs`: a result's geometry in another CRS, for every job and every kind of output."""

import pyarrow as pa

from ringfence.cells.columns import Column, flat_cells
from ringfence.cells.geometry.features import CrsAtEpoch
from ringfence.coordinates.crs import CrsLike, epoch_of, is_on_globe, parse_crs
from ringfence.errors import InputError, InputWarning, Option, counted
from ringfence.formats.output import check_target


def result_crs(source: CrsLike | None, target: CrsLike) -> CrsLike:
    """The CRS that geometry from `source` has once it is moved. Refuses what cannot be moved.

    Coordinates in a dynamic CRS hold at the epoch of those that they were made from.
    """
    check_target(target)
    parsed, epoch = parse_crs(target), epoch_of(source)
    if not is_on_globe(source):
        raise InputError(
            f"the coordinates have no CRS, so they cannot be written in {parsed.name}. "
            "Name theirs with ",
            Option("points_crs"),
            " or ",
            Option("zones_crs"),
        )
    if epoch is None or parsed.datum is None or not parsed.datum.type_name.startswith("Dynamic"):
        return target
    return CrsAtEpoch.of(parsed.to_json(), epoch)


class GeometryMover:
    """Reprojects one result's WKB, on any thread, and counts the geometries that have no image."""

    def __init__(self, source: CrsLike | None, target: CrsLike) -> None:
        from ringfence.globe.reproject import ShapeReprojection  # It loads shapely.

        self.crs = result_crs(source, target)
        assert source is not None
        self._name, self._reproject = parse_crs(target).name, ShapeReprojection(source, target)
        self._lost: list[int] = []

    def move(self, column: Column) -> pa.Array:
        moved = self._reproject(flat_cells(column, pa.binary()))
        self._lost.append(moved.null_count - column.null_count)
        return moved

    def warnings(self) -> list[InputWarning]:
        lost = sum(self._lost)
        rows = f"The geometry of {counted(lost, 'row')} has no place in {self._name}"
        emptied = [InputWarning(f"{rows}, and was left empty.")] if lost else []
        return self._reproject.warnings + emptied
