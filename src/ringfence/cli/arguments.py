"""The command line's grammar and help, which follow from the options' declarations."""

import argparse
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NoReturn, get_args

import ringfence
from ringfence.errors import Option
from ringfence.jobs.declare import Declared, Options, option
from ringfence.jobs.options import COUNT, JOBS, PATH, RATIO, PlaneOptions, ZoneOptions

Scene = Literal["ray", "ccw", "hull", "concave"]
SCENES: tuple[Scene, ...] = get_args(Scene)

EXAMPLES = {
    "tag": [
        "stops.csv districts.geojson --fields name -o tagged.csv",
        "homes.csv stores.csv --nearest 3 -o nearest.csv",
    ],
    "count": [
        "'trips/*.parquet' boroughs.zip -o counts.gpkg --plot counts.png",
        "trips.csv districts.geojson --by time:day --sum fare -o days.csv",
    ],
    "hull": [
        "tracks.csv --by animal --percent 95 -o ranges.geojson",
        "orders.csv --by courier --shape concave -o areas.gpkg",
    ],
    "visits": [
        "vans.csv depots.geojson --min-stay 2min -o visits.csv",
        "ride.gpx cafes.csv --radius 50m -o stops.csv",
    ],
    "play": ["hull", "ray outline.csv"],
}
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
    def format_help(self) -> str:
        """Examples come first: all those of one command, or the first of every command."""
        command = self.prog.partition(" ")[2]
        if command:
            examples = [(command, example) for example in EXAMPLES[command]]
        else:
            examples = [(name, first) for name, (first, *_) in EXAMPLES.items()]
        lines = "".join(f"  ringfence {name} {example}\n" for name, example in examples)
        return f"examples:\n{lines}\n{super().format_help()}"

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
        epilog="For the options of a command, run ringfence COMMAND --help.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, purpose: str, paths: str) -> argparse.ArgumentParser:
        usage, description = f"%(prog)s {paths} [options]", f"{purpose.capitalize()}."
        parser = commands.add_parser(name, help=purpose, usage=usage, description=description)
        parser.register("action", None, _Once)
        return parser

    for name, kind in JOBS.items():
        has_zones = issubclass(kind.options, ZoneOptions)
        job = command(name, kind.purpose, "POINTS ZONES" if has_zones else "POINTS")
        job.add_argument("points", metavar="POINTS", help=_POINTS)
        if has_zones:
            job.add_argument("zones", metavar="ZONES", help=_ZONES)
        if name in arguments[:1]:  # Adding every command's flags would slow each one's start.
            _add_flags(job, kind.options, kind.output_options)
    play = command("play", "watch the algorithms work, in a window", f"[{'|'.join(SCENES)}] [FILE]")
    play.add_argument("scene", nargs="?", metavar="|".join(SCENES), help="the scene to start in")
    play.add_argument("file", nargs="?", metavar="FILE", help="your own polygon or points")
    _add_flags(play, PlayOptions)
    if arguments and arguments[0] in commands.choices:  # So that options may come between paths.
        namespace = argparse.Namespace(command=arguments[0])
        return commands.choices[arguments[0]].parse_intermixed_args(arguments[1:], namespace)
    return parser.parse_args(arguments or ["--help"])


def flags_of(*classes: type[Options]) -> list[tuple[tuple[str, ...], Declared]]:
    """Each option's spellings, and its declaration with other options named as flags."""
    options = {name: each for kind in classes for name, each in kind.declared.items()}
    found = []
    for name, declared in options.items():
        if not declared.has_flag:
            continue
        flags = [*filter(None, [declared.short]), as_flag(Option(name))]
        if name == "points_layer" and "layer" not in options:  # There is no other layer to mean.
            flags.append("--layer")
        help = re.sub(r"`(\w+)`", lambda other: as_flag(Option(other[1])), declared.help)
        found.append((tuple(flags), declared._replace(help=help)))
    return found


def _add_flags(parser: argparse.ArgumentParser, *classes: type[Options]) -> None:
    """Values stay text, or None if they are not given. The options' classes check them."""
    options = flags_of(*classes)
    titles = dict.fromkeys(declared.section for _, declared in options)
    sections = {title: parser.add_argument_group(title) for title in titles}
    for flags, declared in options:
        add, help = sections[declared.section].add_argument, declared.help.replace("%", "%%")
        if declared.is_switch:
            add(*flags, action="store_true", help=help)
        elif declared.repeats:
            add(*flags, action="append", metavar=declared.metavar, help=help)
        else:
            add(*flags, metavar=declared.metavar, help=help)
