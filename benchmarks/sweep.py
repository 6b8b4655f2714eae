"""Every public call and option at three sizes, with no peer: a way to find the slow ones.

python -m benchmarks.sweep [--only WORD ...] [--most 1000000] [--seconds 0.2]

A result that is worked out on first use is read, and what the zones build once is not timed.
"""

import argparse
import contextlib
import io
import pickle
import tempfile
import warnings
from functools import cache, cached_property, partial
from operator import attrgetter
from pathlib import Path

import geopandas
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import shapely

import ringfence as rf
from benchmarks import inputs
from benchmarks.data import fetch
from benchmarks.timing import figure, heading, race, row
from ringfence import cli

EXCEL_ROWS = 1_000_000
MOST_ZONES = 1_000_000
MIDDLE = 10_000


class Case:
    """So many fixes over the US counties, each input made when it is first needed.

    A `track` has 1,000 fixes, 30 seconds and about 150 m apart. A `herd` is 20 of them.
    """

    def __init__(self, count, folder):
        random, rows = np.random.default_rng(0), np.arange(count)
        tracks = -(-count // 1000)
        starts = random.uniform((-124, 25), (-67, 49), (tracks, 1, 2))
        walks = starts + random.normal(0, 0.001, (tracks, 1000, 2)).cumsum(axis=1)
        self.count, self.folder, self.xy = count, folder, walks.reshape(-1, 2)[:count].round(6)
        self.herds = rows // 20
        self.table = pa.table(
            {
                "track": rows // 1000,
                "herd": self.herds,
                "time": pa.array(1_700_000_000 + 30 * rows, pa.timestamp("s")),
                "kind": pa.array(["van", "bus", "taxi"]).take(rows % 3),
                "fare": random.uniform(1, 99, count).round(2),
                "lon": self.xy[:, 0].copy(),
                "lat": self.xy[:, 1].copy(),
            }
        )

    @cached_property
    def series(self):
        return geopandas.GeoSeries.from_xy(*self.xy.T, crs=4326)

    @cached_property
    def xyz(self):
        return np.column_stack([self.xy, np.random.default_rng(1).normal(0, 5, self.count)])

    @cached_property
    def wkb(self):
        return pl.Series("at", shapely.to_wkb(self.series.array).tolist())

    @cached_property
    def boxes(self):
        """As many small zones."""
        return shapely.box(*self.xy.T, *self.xy.T + 0.0005)

    @cached_property
    def layer(self):
        return geopandas.GeoDataFrame({"herd": self.herds}, geometry=self.boxes, crs=4326)

    def points(self, suffix):
        """The fixes in a file. Most formats are written by `tag`."""
        if not (path := self.folder / f"{self.count}{suffix}").exists():
            if suffix in (".parquet", ".csv"):
                (pq.write_table if suffix == ".parquet" else pa.csv.write_csv)(self.table, path)
            else:
                command(self, f"tag --fields NAME --prefix own_ -o {suffix}")()
                for file in self.folder.glob("out.*"):
                    file.rename(path.with_name(file.name.replace("out", str(self.count))))
        return path

    def zones(self, suffix):
        path = self.folder / f"zones{self.count}{suffix}"
        (self.layer.to_parquet if suffix == ".parquet" else self.layer.to_file)(path)
        return path


def command(case, line, source=".parquet"):
    """A command in this process, so without its imports. `-o` is followed by a suffix alone."""
    name, *options = line.split()
    options += [] if "-o" in options else ["-o", ".parquet"]
    for file in case.folder.glob("out.*"):
        file.unlink()
    paths = [case.points(source), *([] if name == "hull" else [fetch("counties.gpkg")])]
    words = [f"{case.folder}/out{word}" if word.startswith(".") else word for word in options]

    def run():
        with contextlib.redirect_stderr(io.StringIO()) as said:
            if cli.main([name, *map(str, paths), *words, "-q", "--threads", "1"]):
                raise SystemExit(said.getvalue())

    return run


@cache
def large_polygon():
    """250 neighbouring counties as one."""
    return rf.Polygon.from_geometry(shapely.union_all(inputs.real_map("US counties")[2490:2740]))


def arrays(counties):
    """An item is a point."""
    texas, plain = large_polygon(), rf.Zones(counties, geographic=False)
    towns = np.random.default_rng(2).uniform((-124, 25), (-67, 49), (30_000, 2))
    towns = rf.Zones.from_points(towns)

    def on_points(call, **options):
        return lambda case: partial(call, case.xy, threads=1, **options)

    def on_hulls(call):
        return lambda case: lambda: call(rf.convex_hulls(case.xy, groups=case.herds, threads=1))

    def in_mercator(case):
        points = case.series.to_crs(3857)
        return partial(counties.lookup, points.x.array, points.y.array, crs=3857, threads=1)

    yield "Polygon.locate", on_points(texas.locate)
    yield "Polygon.distance", on_points(texas.distance)
    for name in ("lookup", "match", "join", "count", "nearest"):
        yield f"Zones.{name}", on_points(getattr(counties, name))
    yield "Zones.lookup(field=)", on_points(counties.lookup, field="NAME")
    yield "Zones.lookup(crs=)", in_mercator
    yield "Zones.lookup(list)", lambda case: partial(counties.lookup, case.xy.tolist(), threads=1)
    yield "Zones.lookup(GeoSeries)", lambda case: partial(counties.lookup, case.series, threads=1)
    yield "Zones.lookup(WKB)", lambda case: partial(counties.lookup, case.wkb, threads=1)
    yield 'Zones.count(overlap="smallest")', on_points(counties.count, overlap="smallest")
    yield "Zones.nearest(max_distance=)", on_points(counties.nearest, max_distance="5km")
    yield "Zones.nearest, planar", on_points(plain.nearest)
    yield "Zones.nearest(k=3), points", on_points(towns.nearest, k=3)
    yield "Zones.join(max_distance=)", on_points(counties.join, max_distance="5km")
    yield "orientation", on_points(partial(rf.orientation, (0, 0), (-90, 35)))
    yield "convex_hull", lambda case: lambda: rf.convex_hull(case.xy, threads=1).indices
    yield "convex_hulls", on_hulls(attrgetter("indices"))
    for name in ("areas", "diameters", "widths"):
        yield f"Hulls.{name}", on_hulls(attrgetter(name))
    yield "Hulls.min_rectangles", on_hulls(partial(rf.Hulls.min_rectangles, threads=1))
    yield "Hulls.min_circles", on_hulls(partial(rf.Hulls.min_circles, threads=1))


def solids(_counties):
    """An item is a point in three dimensions."""
    directions = np.random.default_rng(3).normal(size=(2000, 3))
    ball = rf.convex_hull_3d(
        (-95, 37, 0) + 12 * directions / np.linalg.norm(directions, axis=1)[:, None]
    )
    mesh = rf.Mesh(ball.vertices, np.argsort(ball.indices)[ball.faces])

    def hulls(case):
        return lambda: rf.convex_hulls_3d(case.xyz, groups=case.herds, threads=1).volumes

    yield "convex_hull_3d", lambda case: lambda: rf.convex_hull_3d(case.xyz, threads=1).faces
    yield "convex_hulls_3d", hulls
    yield "Hull3D.locate", lambda case: partial(ball.locate, case.xyz, threads=1)
    yield "Mesh.locate", lambda case: partial(mesh.locate, case.xyz, threads=1)


def shapes(counties):
    """An item is a point, a ray or a pixel."""
    texas, plain = large_polygon(), rf.Zones(counties, geographic=False)

    def grid(case):
        side = round(case.count**0.5)
        return (side, side), (57 / side, 0, -124, 0, -24 / side, 49)

    def on_points(call, **options):
        return lambda case: partial(call, case.xy, **options)

    def on_grid(call):
        return lambda case: partial(call, *grid(case), threads=1)

    def regions(call, case):
        return partial(call, counties.rasterize(*grid(case)), background=-1)

    def there_and_back(case):
        trigger, ids, there = rf.Trigger(plain), list(range(case.count // 2)), case.xy[::2]
        return lambda: [trigger.update(ids, places) for places in (there, case.xy[1::2])]

    yield "Polygon.nearest", on_points(texas.nearest, threads=1)
    yield "Polygon.clamp", on_points(texas.clamp, threads=1)
    yield "Polygon.clamp(radius=)", on_points(texas.clamp, radius=0.01, threads=1)
    yield "Polygon.sample", lambda case: partial(texas.sample, case.count, 0)
    yield "Zones.raycast", lambda case: partial(plain.raycast, case.xy, case.xy + 0.1, threads=1)
    yield "Trigger.update", there_and_back
    yield "Polygon.mask", on_grid(texas.mask)
    yield "Zones.rasterize", on_grid(counties.rasterize)
    yield "label_hulls", partial(regions, rf.label_hulls)
    yield "label_polygons", partial(regions, rf.label_polygons)
    yield "concave_hull", on_points(rf.concave_hull)
    yield "alpha_shape", on_points(rf.alpha_shape, radius=0.01)
    yield (
        "concave_hulls",
        lambda case: partial(rf.concave_hulls, case.xy, groups=case.herds, threads=1),
    )


def maps(counties):
    """An item is a small zone."""
    forms = {
        "shapely": lambda case: case.boxes,
        "GeoDataFrame": lambda case: case.layer,
        "WKB": lambda case: shapely.to_wkb(case.boxes).tolist(),
        "WKT": lambda case: shapely.to_wkt(case.boxes).tolist(),
        "mappings": lambda case: case.layer.__geo_interface__,
        "array": lambda case: shapely.get_coordinates(case.boxes).reshape(-1, 5, 2),
    }

    def overlaps(name, case):
        boxes = rf.Zones(case.layer)
        return lambda: getattr(counties.overlaps(boxes, threads=1), name)

    for name, form in forms.items():
        yield f"Zones({name})", lambda case, form=form: partial(rf.Zones, form(case))
    for suffix in (".geojson", ".shp", ".gpkg", ".fgb", ".parquet"):
        yield (
            f"read_zones({suffix})",
            lambda case, end=suffix: partial(rf.read_zones, case.zones(end)),
        )
    yield "read_zones(radius=)", lambda case: partial(rf.read_zones, case.table, radius="50m")
    yield "Zones.areas", lambda case: lambda: rf.Zones(case.boxes, crs=4326).areas
    yield "Zones.areas, planar", lambda case: lambda: rf.Zones(case.boxes).areas
    for name in ("pairs", "share"):
        yield f"Zones.overlaps.{name}", partial(overlaps, name)
    yield "pickle(Zones)", lambda case: partial(pickle.dumps, rf.Zones(case.layer))


def frames(counties):
    """An item is a row of an Arrow table, unless another kind is named."""
    kinds = {
        "pandas": pa.Table.to_pandas,
        "Polars": pl.from_arrow,
        "GeoDataFrame": lambda table: geopandas.GeoDataFrame(
            geometry=geopandas.points_from_xy(table["lon"], table["lat"], crs=4326)
        ),
    }

    def job(name, kind=lambda table: table, **options):
        zones = [] if name == "hull" else [counties]
        call = partial(getattr(rf, name), threads=1, **options)
        text = ", ".join(f"{key}={value!r}" for key, value in options.items())
        return f"{name}({text})", lambda case: partial(call, kind(case.table), *zones)

    for name, kind in kinds.items():
        yield f"tag({name})", job("tag", kind)[1]
    yield "tag(WKB)", lambda case: partial(rf.tag, case.wkb.to_frame(), counties, threads=1)
    yield "tag(polygons)", lambda case: partial(rf.tag, case.layer, counties, threads=1)
    yield "hull(pandas, by='herd')", job("hull", kinds["pandas"], by="herd")[1]
    yield from (job("tag"), job("tag", keep="inside"), job("tag", overlap="all"))
    yield from (job("tag", overlap="smallest"), job("tag", where={"NAME": "Lake"}))
    yield from (job("tag", border_distance=True), job("tag", max_distance="5km"))
    yield from (job("tag", to_crs=3857), job("tag", points_crs=4269))
    yield from (job("count"), job("count", geometry=True), job("count", per="NAME"))
    yield from (job("count", density="km2"), job("tag", nearest=2))
    yield from (job("count", by=by) for by in ("kind", "herd", "time:day"))
    yield from (job("count", sum="fare"), job("count", mean="fare", by="herd"))
    yield from (job("count", min="fare"), job("hull"), job("hull", by="kind"))
    for shape in ("hull", "box", "rectangle", "circle", "concave"):
        yield job("hull", by="herd", shape=shape)
        yield job("hull", by="herd", shape=shape, points_crs="none")
    yield from (job("hull", by="herd", percent=95), job("hull", percent=[50, 95]))
    yield from (job("hull", by="herd", to_crs=3857), job("visits", id="track"))
    yield from (job("visits", id="herd"), job("visits", id="track", margin="20m"))
    yield job("visits", id="track", max_gap="5min", min_stay="1min")


def commands(_counties):
    """An item is a row. Files are Parquet, unless another format is named."""
    suffixes = [
        ".csv",
        ".csv.gz",
        ".jsonl",
        ".geojson",
        ".arrow",
        ".xlsx",
        ".gpkg",
        ".fgb",
        ".shp",
        ".kml",
    ]
    lines = ["tag", *(f"tag -o {suffix}" for suffix in suffixes), "tag --plot .png"]
    lines += ["tag --to-crs 3857", "count -o .geojson", "count --by herd -o .csv"]
    lines += [f"hull --by herd -o {end}" for end in (".geojson", ".csv", ".gpkg", ".shp", ".kml")]
    for line in lines:
        yield line, partial(command, line=line)
    for source in suffixes:
        yield f"count {source}", partial(command, line="count", source=source)
    of_text = ["tag --infer-types", "count --by time:day --sum fare", "visits --id track"]
    for line in [*of_text, "hull --by herd"]:
        yield line.replace(" ", " .csv ", 1), partial(command, line=line, source=".csv")


def cells(name, prepare, cases, most, seconds):
    """The time at each size. The largest is cut to what should take `seconds`, by tenths."""

    def time(call):
        return race(call, seconds=min(seconds / 3, 0.3), most_rounds=100)[0][0]

    (call := prepare(cases(MIDDLE)))()  # For the imports, and what the zones build on first use.
    more, few = time(call), time(prepare(cases(10)))
    most = min(most, EXCEL_ROWS) if "xlsx" in name else most
    while most > MIDDLE and (more - few) / MIDDLE * most > seconds:
        most //= 10
    largest = more if most == MIDDLE else time(prepare(cases(most)))
    return few * 1e3, more * 1e3, most, figure(largest / most * 1e9)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=[""], help="tables, or words in rows")
    parser.add_argument("--most", type=int, default=10_000_000)
    parser.add_argument("--seconds", type=float, default=10, help="about the most for one call")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    counties, made = rf.read_zones(fetch("counties.gpkg")), {}
    counties.expect(options.most)
    rf.warm_up()
    with tempfile.TemporaryDirectory() as folder:

        def cases(count):
            return made.get(count) or made.setdefault(count, Case(count, Path(folder)))

        for table in (arrays, solids, shapes, maps, frames, commands):
            columns = "10 items, ms", "10,000, ms", "Items", "ns an item"
            heading(f"{table.__name__.title()}. {table.__doc__}", "Work", *columns)
            most = min(options.most, MOST_ZONES) if table is maps else options.most
            for name, prepare in table(counties):
                if any(word in name or word == table.__name__ for word in options.only):
                    row(f"`{name}`", *cells(name, prepare, cases, most, options.seconds))


if __name__ == "__main__":
    main()
