"""The command line's grammar and help."""

import argparse
import math
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

import ringfence
from ringfence.errors import Option

SCENES = ("ray", "ccw", "hull", "concave")
_TAG_RULES = ("first", "smallest", "all", "error")
_COUNT_RULES = ("each", *_TAG_RULES)

_EXAMPLES = """examples:
  ringfence tag stops.csv districts.geojson --fields name -o tagged.csv
  ringfence count 'trips/*.parquet' boroughs.zip -o counts.gpkg --plot counts.png
  ringfence hull tracks.csv --by animal --percent 95 -o ranges.geojson
  ringfence play hull"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee {self.prog} --help\n")


class _Once(argparse.Action):
    """Of two values for one option, argparse would keep the last in silence."""

    def __call__(
        self, parser: argparse.ArgumentParser, options: Any, value: Any, flag: Any = None
    ) -> None:
        if flag and getattr(options, self.dest) is not None:
            parser.error(f"{flag} is given twice. Keep one")
        setattr(options, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any) -> None:
        print(f"ringfence {ringfence.__version__}")
        parser.exit()


def as_flag(option: Option) -> str:
    """
    >>> as_flag(Option("points_crs")), as_flag(Option("lon", "East (deg)"))
    ('--points-crs', "--lon 'East (deg)'")
    """
    flag = "--" + option.name.replace("_", "-")
    return flag if option.value in (None, True) else f"{flag} {shlex.quote(str(option.value))}"


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="ringfence",
        description="Which polygon is this point in, and what shape encloses these points.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=purpose, description=f"{purpose.capitalize()}.")
        parser.register("action", None, _Once)
        return parser

    _add_tag(command("tag", "append to each row the zone that its point is in"))
    _add_count(command("count", "count the points in each zone, and sum their columns"))
    _add_hull(command("hull", "outline each group of points"))
    _add_visits(command("visits", "list each stay of a track in a zone, with its times"))
    _add_play(command("play", "watch the algorithms work, in a window"))
    if arguments and arguments[0] in commands.choices:  # So that options may come between paths.
        namespace = argparse.Namespace(command=arguments[0])
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:], namespace)
    return parser.parse_args(arguments or ["--help"])


def _add_tag(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("rows and columns").add_argument
    add("--prefix", metavar="P", help="put P before every added name, as in pickup_")
    add(
        "--keep",
        choices=("all", "inside", "outside"),
        help="write every row (the default), those that get a zone, or the others",
    )
    add(
        "--border-distance",
        action="store_true",
        help="add the distance to the outline of the point's zone, or of the nearest",
    )
    _add_zone_job(parser, _TAG_RULES)


def _add_count(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("groups and sums").add_argument
    add(
        "--by",
        metavar="COL[:PERIOD]",
        action="append",
        help="a row for each zone and value, or for each hour, day, month or year of a time",
    )
    statistics = {"sum": "sum", "mean": "mean", "min": "least value", "max": "greatest value"}
    for name, words in statistics.items():
        add(f"--{name}", metavar="A,B", action="append", help=f"add the {words} of these columns")
    add("--time-format", metavar="FORMAT", help="as in '%%d/%%m/%%Y %%H:%%M', or s, ms, us or ns")
    add("--plot-value", metavar="COLUMN", help="colour --plot by this column (default: count)")
    _add_zone_job(parser, _COUNT_RULES)


def _add_zone_job(parser: argparse.ArgumentParser, rules: Sequence[str]) -> None:
    _add_paths(parser, default_format="CSV")
    parser.add_argument(
        "zones", metavar="ZONES", help="GeoJSON, Shapefile, GeoPackage, GeoParquet, KML, TopoJSON"
    )
    add = parser.add_argument_group("zones").add_argument
    add("--fields", metavar="A,B", action="append", help="the zone fields to write (default: all)")
    add(
        "--where",
        metavar="FIELD=A,B",
        action="append",
        help="use only the zones that have one of these values",
    )
    if rules:
        add(
            "--overlap",
            choices=rules,
            help=f"what to do with a point in several zones (default: {rules[0]})",
        )
        add(
            "--max-distance",
            metavar="D",
            help="give an unmatched point the nearest zone within D, such as 100m or 25km",
        )
    add("--layer", metavar="NAME", help="the layer of ZONES, if it has several")
    add("--zones-crs", metavar="CRS", help="the zones' CRS, if the file's is missing or wrong")
    add("--zones-encoding", metavar="NAME", help="the encoding of the zones' text, such as cp1252")
    add("--radius", metavar="COLUMN|D", help="make a circle round each point of ZONES, as in 500m")
    add(
        "--antimeridian",
        choices=("short", "long"),
        help="which way round the globe an edge of over 180 degrees goes",
    )
    _add_reading(parser, layer_options=["--points-layer"])
    _add_running(parser)


def _add_hull(parser: argparse.ArgumentParser) -> None:
    _add_paths(parser, default_format="GeoJSON")
    add = parser.add_argument_group("outlines").add_argument
    add(
        "--by",
        metavar="COLUMN",
        action="append",
        help="one outline for each value of this column, or of A,B",
    )
    add(
        "--shape",
        choices=("hull", "concave", "box", "rectangle", "circle"),
        help="convex hull (the default), concave hull, bounding box, minimum-area rectangle or "
        "least circle",
    )
    add(
        "--ratio",
        metavar="R",
        type=_RATIO,
        help="how concave, from 0 to 1, which is convex (default: by the points' spacing)",
    )
    add("--max-edge", metavar="D", help="or remove outer edges over D long, such as 500m or 25km")
    percent = _number(float, "a number above 0 and at most 100", lambda value: 0 < value <= 100)
    add(
        "--percent",
        metavar="P",
        action="extend",
        type=lambda text: [percent(each) for each in text.split(",")],
        help="outline the P%% of each group nearest its mean, or each of 50,95; holds every point "
        "in memory",
    )
    add(
        "--area-unit",
        choices=("m2", "km2", "ha", "acre", "mi2"),
        help="the unit of `area`, for points with a CRS (default: m2)",
    )
    _add_plane(add)
    _add_reading(parser, layer_options=["--points-layer", "--layer"])
    _add_running(parser)


def _add_visits(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("tracks").add_argument
    add("--id", metavar="COL", action="append", help="the column that names a track, or none")
    add("--time", metavar="COL", help="the time column, or DATE,TIME (default: by its name)")
    add("--time-format", metavar="FORMAT", help="such as '%%d/%%m/%%Y %%H:%%M', or ms for numbers")
    add("--max-gap", metavar="T", help="do not follow a move that takes longer, such as 5min or 2h")
    add("--min-stay", metavar="T", help="leave out shorter stays, such as 30s")
    add("--margin", metavar="D", help="end a stay only this far outside its zone, such as 20m")
    _add_zone_job(parser, rules=())


def _add_play(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", nargs="?", metavar="ray|ccw|hull|concave", help="the scene to start in")
    add("file", nargs="?", metavar="FILE", help="your own polygon or points")
    add("--depth", metavar="K", type=_COUNT, help="stop the hull's scan at K points")
    add("--ratio", metavar="R", type=_RATIO, help="start the concave hull at R, from 0 to 1")
    add("--save", metavar="OUT.csv", type=Path, help="where Ctrl+S saves (default: points.csv)")
    add("--screenshot", metavar="OUT.png", type=Path, help="save one frame and open no window")
    _add_plane(add)
    _add_reading(parser, layer_options=["--points-layer", "--layer"])


def _add_paths(parser: argparse.ArgumentParser, *, default_format: str) -> None:
    parser.add_argument(
        "points",
        metavar="POINTS",
        help="CSV, Parquet, .xlsx or a point layer; a folder or glob; or - for standard input",
    )
    parser.add_argument(
        "-o",
        "--output",
        metavar="OUT",
        type=lambda text: None if text == "-" else Path(text),
        help=".csv, .parquet, .xlsx, .geojson, .gpkg, .shp, .kml and more "
        f"(default: {default_format} on standard output)",
    )
    parser.add_argument("--to-crs", metavar="CRS", help="write the geometry in this CRS")
    parser.add_argument(
        "--infer-types", action="store_true", help="write text columns of plain numbers as numbers"
    )


def _add_plane(add: Callable[..., Any]) -> None:
    add("--plane", choices=("xy", "xz"), help="xz reads columns x and z: Unity's ground")
    add("--z", metavar="COL", help="the z column, with --x and --plane xz")


def _add_reading(parser: argparse.ArgumentParser, *, layer_options: list[str]) -> None:
    add = parser.add_argument_group("points (found from the file unless given)").add_argument
    add("--lon", metavar="COL", help="the longitude column")
    add("--lat", metavar="COL", help="the latitude column")
    add("--x", metavar="COL", help="the x column, for planar coordinates")
    add("--y", metavar="COL", help="the y column")
    add("--points-crs", metavar="CRS", help="the points' CRS, such as EPSG:32633, or none")
    add(*layer_options, metavar="NAME", help="the layer or sheet that holds the points")
    add("--encoding", metavar="NAME", help="the text encoding, such as cp1252")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="what separates cells: tab, space...")
    add("--no-header", action="store_true", help="there is no header: columns are numbered from 1")
    add("--decimal", choices=(".", ","), metavar="MARK", help="the decimal mark: . or ,")


def _add_running(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("running").add_argument
    add("--plot", metavar="OUT.png|svg", type=Path, help="also draw the result")
    add("--threads", metavar="N", type=_COUNT, help="threads, or local workers (default: all CPUs)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, or on a new `local` one")
    add("-q", "--quiet", action="store_true", help="print only warnings and errors")


def _number(kind: type, wanted: str, accepts: Callable[[Any], bool]) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not accepts(value):
            raise argparse.ArgumentTypeError(f"{text!r} is not {wanted}")
        return value

    return parse


def _delimiter(text: str) -> str:
    character = {"tab": "\t", r"\t": "\t", "space": " "}.get(text, text)
    if len(character) != 1 or not character.isascii() or character in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one punctuation mark, tab or space")
    return character


_COUNT = _number(int, "a whole number of 1 or more", lambda value: value >= 1)
_RATIO = _number(float, "a number from 0 to 1", lambda value: 0 <= value <= 1)
