"""The fuzzer's checks above the kernels: a table and a map go through a reader, a job and a writer.

The answers are compared with the exact reference, and the cells with those that went in.
"""

import contextlib
import io
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import shapely

import ringfence as rf
from ringfence.cli import main
from ringfence.jobs import stream
from tests import reference
from tests.file_formats import POINT_WRITERS, RESULT_READERS, ZONE_WRITERS, as_text, rows_of

TEXTS = ["00501", "NA", "1.50", "a,b", 'say "hi"', "two\nlines", "a;b", "Cœur d\u2019Alene", "서울"]
TEXTS += ["true", "1e5", "2020/01/02", "🦉", "null", "a\\b", "{}", "it's", None]
CELLS = {
    "text": lambda rng: rng.choice(TEXTS),
    "large": lambda rng: rng.choice([2**53 + 1, -(2**63) + 1, rng.randrange(2**62), None]),
    "share": lambda rng: rng.choice([0.1, 5e-324, 1e300, rng.random(), None]),
    "flag": lambda rng: rng.choice([True, False, None]),
}
FRAMES = {
    "arrow": (lambda table: table, lambda table: table),
    "polars": (pl.from_arrow, pl.DataFrame.to_arrow),
    "pandas": (lambda table: table.to_pandas(types_mapper=pd.ArrowDtype), pa.Table.from_pandas),
}


class Case:
    """Points and zones on one grid, so that many points are on edges and vertices."""

    def __init__(self, rng, folder, *, triangles=False, degrees=None):
        self.rng, self.folder = rng, Path(folder)
        self.degrees = rng.random() < 0.5 if degrees is None else degrees
        self.crs = "EPSG:4326" if self.degrees else None
        self.step = rng.choice([1, 0.1, 1e-7] if self.degrees else [1, 0.1, 1e6])
        self.origin = (rng.randint(-160, 160), rng.randint(-70, 70)) if self.degrees else (5e5, 4e6)
        self.zones = [self._zone(triangles, first=not at) for at in range(rng.randint(1, 6))]
        self.fields = {"code": [f"00{at}" for at in range(len(self.zones))]}
        self.points = [self._point() for _ in range(rng.randint(1, 40))]
        self.points += [(None, None)] * rng.randint(0, 2)
        self.table = {"row": list(range(len(self.points)))}
        self.table["kind"] = [rng.choice(["fox", "서울", "007"]) for _ in self.points]
        for name in rng.sample(list(CELLS), rng.randint(0, len(CELLS))):
            self.table[name] = [CELLS[name](rng) for _ in self.points]
            if not any(cell is not None for cell in self.table[name]):
                del self.table[name]
        x, y = ("lon", "lat") if self.degrees else ("x", "y")
        self.table[x], self.table[y] = map(list, zip(*self.points, strict=True))

    def _point(self):
        return tuple(float(at + self.rng.randint(1, 7) * self.step) for at in self.origin)

    def _zone(self, triangles, *, first):
        def ring():
            corners = [self._point() for _ in range(3 if triangles else self.rng.randint(3, 6))]
            return [*corners, corners[0], *corners[:1] * (corners[0] == corners[-1])]

        most = 1 if triangles else 2
        parts = range(self.rng.randint(int(first), most))
        return [[ring() for _ in range(self.rng.randint(1, most))] for _ in parts]

    def locations(self, point):
        return [-1 if None in point else reference.locate(zone, point) for zone in self.zones]

    def run(self, job, **options):
        """The job's rows, and the table's cells as its file held them."""
        rng, paths = self.rng, []
        if job != "hull":
            paths = [self.folder / rng.choice(list(ZONE_WRITERS))]
            shapes = [
                parts and {"type": "MultiPolygon", "coordinates": parts} for parts in self.zones
            ]
            ZONE_WRITERS[paths[0].name](
                paths[0], self.fields, [s or None for s in shapes], self.crs
            )
        options["threads"] = rng.randint(1, 3)
        if rng.random() < 0.2:
            make, to_arrow = FRAMES[rng.choice(list(FRAMES))]
            result = getattr(rf, job)(make(pa.table(self.table)), *paths, **options)
            return _frame_rows(result, to_arrow), self.table
        # KML needs a CRS. A Shapefile has one type of geometry, and hulls may be of three.
        unfit = {"out.kml": not self.degrees, "out.shp": job == "hull"}
        results = [name for name in RESULT_READERS if not unfit.get(name)]
        points, out = (self.folder / rng.choice(list(names)) for names in (POINT_WRITERS, results))
        cells = POINT_WRITERS[points.name](points, self.table, self.crs)
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        with contextlib.redirect_stderr(io.StringIO()) as said:
            status = main([job, *map(str, [points, *paths, "-o", out]), *flags])
        assert status == 0, said.getvalue()
        return RESULT_READERS[out.name](out), cells


def _frame_rows(result, to_arrow):
    if isinstance(result, pd.DataFrame) and "geometry" in result:
        result = result.assign(geometry=shapely.to_wkb(result["geometry"].to_numpy()))
    rows = to_arrow(result).to_pylist()
    return [row | {"geometry": shapely.from_wkb(row.get("geometry"))} for row in rows]


@contextlib.contextmanager
def new_case(rng, **options):
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(stream, "BATCH_ROWS", rng.choice([2, 6, 2**17])),
        warnings.catch_warnings(action="ignore", category=UserWarning),
    ):
        case = Case(rng, folder, **options)
        try:
            yield case
        except Exception as error:
            error.add_note(f"Files: {sorted(path.name for path in Path(folder).iterdir())}")
            raise


def same(written, value):
    """Whether a cell kept its value, as it was or as text."""
    if isinstance(written, str) and not isinstance(value, str):
        return float(written) == value if isinstance(value, float) else written == as_text(value)
    if value == "" and written is None:  # A Shapefile's empty cell is both.
        return True
    return written == value and type(written) is type(value)


def tagging(rng, _):
    rule = rng.choice(["first", "first", "all", "smallest"])
    only = {"triangles": True, "degrees": False} if rule == "smallest" else {}
    with new_case(rng, **only) as case:
        expected = []
        for row, point in enumerate(case.points):
            zones = [zone for zone, where in enumerate(case.locations(point)) if where >= 0]
            if rule == "smallest":
                zones.sort(key=lambda zone: reference.area(case.zones[zone][0][0]))
            expected += [(row, zone) for zone in (zones if rule == "all" else zones[:1]) or [None]]
        rows, cells = case.run("tag", overlap=rule)
        given = rows_of(cells)
        assert len(rows) == len(expected)
        for written, (row, zone) in zip(rows, expected, strict=True):
            code = None if zone is None else case.fields["code"][zone]
            for name, value in (given[row] | {"zone_index": zone, "code": code}).items():
                assert same(written[name], value), (name, written[name], value)
            if written["geometry"] is not None:
                assert written["geometry"].coords[0] == case.points[row]


def counting(rng, _):
    rule = rng.choice(["each", "each", "first", "all"])
    with new_case(rng) as case:
        counts = [0] * len(case.zones)
        for locations in map(case.locations, case.points):
            covering = [zone for zone, where in enumerate(locations) if where >= 0]
            inside = [zone for zone in covering if locations[zone] > 0]
            for zone in {"each": inside or covering[:1], "first": covering[:1], "all": covering}[
                rule
            ]:
                counts[zone] += 1
        rows = case.run("count", overlap=rule)[0]
        assert [(row["code"], int(row["count"])) for row in rows] == list(
            zip(case.fields["code"], counts, strict=True)
        )


def tagging_by_distance(rng, _):
    """`Zones` is checked against the reference elsewhere. A job must give its pairs, in order."""
    with new_case(rng, degrees=False) as case:
        shapes = [{"type": "MultiPolygon", "coordinates": parts} for parts in case.zones]
        zones, points = rf.Zones(shapes), np.array(case.points, float)
        limit = case.step * rng.choice([0, 1, 2.5, np.inf])
        if k := rng.randint(0, 3):
            nearest = zones.nearest(points, k=k, max_distance=limit)[0]
            found, options = [own[own >= 0] for own in nearest], {"nearest": k}
        else:
            rows, near = zones.join(points, max_distance=limit)
            found, options = [near[rows == row] for row in range(len(points))], {"overlap": "all"}
        expected = [(row, zone) for row, own in enumerate(found) for zone in own.tolist() or [None]]
        written = case.run("tag", max_distance=limit, **options)[0]
        assert len(written) == len(expected)
        for cells, (row, zone) in zip(written, expected, strict=True):
            assert int(cells["row"]) == row and same(cells["zone_index"], zone)


def outlining(rng, _):
    shape = rng.choice(["hull", "hull", "box", "rectangle", "circle"])
    with new_case(rng) as case:
        groups = {}
        for kind, point in zip(case.table["kind"], case.points, strict=True):
            groups.setdefault(kind, []).extend([] if None in point else [point])
        groups = {kind: points for kind, points in groups.items() if points}
        rows = case.run("hull", by="kind", shape=shape)[0]
        assert [(row["kind"], int(row["points"])) for row in rows] == [
            (kind, len(points)) for kind, points in groups.items()
        ]
        for row, points in zip(rows, groups.values(), strict=True):
            geometry = row["geometry"]
            corners = list(map(tuple, shapely.get_coordinates(geometry).tolist()))
            assert geometry.is_valid
            assert geometry.geom_type != "Polygon" or geometry.exterior.is_ccw
            assert all(reference.locate([[corners]], point) >= 0 for point in points)
            if shape == "hull" and not case.degrees:
                assert set(corners) == {points[at] for at in reference.hull(points)}


CHECKS = [tagging, counting, tagging_by_distance, outlining]
