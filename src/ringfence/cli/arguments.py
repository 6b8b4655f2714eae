"""The command line's grammar and help, which follow from the options' declarations."""

import argparse
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn, get_args

import ringfence
from ringfence.errors import Option
from ringfence.jobs.declare import Options, option
from ringfence.jobs.options import COUNT, JOBS, PATH, RATIO, PlaneOptions, ZoneOptions

Scene = Literal["ray", "ccw", "hull", "concave"]
SCENES: tuple[Scene, ...] = get_args(Scene)

_EXAMPLES = """examples:
  ringfence tag stops.csv districts.geojson --fields name -o tagged.csv
  ringfence count 'trips/*.parquet' boroughs.zip -o counts.gpkg --plot counts.png
  ringfence tag homes.csv stores.csv --nearest 3 -o nearest.csv
  ringfence hull tracks.csv --by animal --percent 95 -o ranges.geojson
  ringfence play hull"""
_POINTS = "CSV, Parquet, .xlsx or a layer; a folder, glob or URL; or - for standard input"
_ZONES = "GeoJSON, Shapefile, GeoPackage, GeoParquet, KML, TopoJSON, or a table of points"


class PlayOptions(PlaneOptions, section="playground"):
    depth: int | None = option(None, "Stop the hull's scan at K points.", "K", check=COUNT)
    ratio: float | None = option(
        None, "Start the concave hull at R, from 0 to 1.", "R", check=RATIO
    )
    save: Path | None = option(
        None, "Where Ctrl+S saves. By default it is points.csv.", "OUT.csv", check=PATH
    )
    screenshot: Path | None = option(
        None, "Save one frame and open no window.", "OUT.png", check=PATH
    )


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\nSee {self.prog} --help\n")


class _Once(argparse.Action):
    """Of two values for one option, argparse would keep the last in silence."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        options: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if flag and getattr(options, self.dest) is not None:
            parser.error(f"{flag} is given twice. Keep one")
        setattr(options, self.dest, value)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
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

    for name, kind in JOBS.items():
        job = command(name, kind.purpose)
        job.add_argument("points", metavar="POINTS", help=_POINTS)
        if issubclass(kind.options, ZoneOptions):
            job.add_argument("zones", metavar="ZONES", help=_ZONES)
        _add_flags(job, kind.options, kind.output_options)
    play = command("play", "watch the algorithms work, in a window")
    play.add_argument("scene", nargs="?", metavar="|".join(SCENES), help="the scene to start in")
    play.add_argument("file", nargs="?", metavar="FILE", help="your own polygon or points")
    _add_flags(play, PlayOptions)
    if arguments and arguments[0] in commands.choices:  # So that options may come between paths.
        namespace = argparse.Namespace(command=arguments[0])
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:], namespace)
    return parser.parse_args(arguments or ["--help"])


def _add_flags(parser: argparse.ArgumentParser, *classes: type[Options]) -> None:
    """Values stay text, or None if they are not given. The options' classes check them."""
    options = {name: each for kind in classes for name, each in kind.declared.items()}
    titles = dict.fromkeys(each.section for each in options.values())
    sections = {title: parser.add_argument_group(title) for title in titles}
    for name, declared in options.items():
        if not declared.has_flag:
            continue
        flags = [*filter(None, [declared.short]), as_flag(Option(name))]
        if name == "points_layer" and "layer" not in options:  # There is no other layer to mean.
            flags.append("--layer")
        help = re.sub(r"`(\w+)`", lambda found: as_flag(Option(found[1])), declared.help)
        add, help = sections[declared.section].add_argument, help.replace("%", "%%")
        if declared.is_switch:
            add(*flags, action="store_true", help=help)
        elif declared.repeats:
            add(*flags, action="append", metavar=declared.metavar, help=help)
        else:
            add(*flags, metavar=declared.metavar, help=help)
