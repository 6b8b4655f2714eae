"""Tracks that are stored as lines with a time for each vertex, as a GeoJSON feature for each fix.

The fixes get the columns that GDAL gives those of GPX: `track_fid` tells a file's tracks apart,
`track_seg_id` numbers the lines of a track, and `time` is as it was written.
"""

from collections.abc import Iterable, Iterator
from typing import Any
from xml.parsers import expat

from ringfence.errors import InputError, counted

Feature = dict[str, Any]
Segment = tuple[list[Any], list[Any]]  # Positions and times.

# As togeojson, Leaflet's TimeDimension, deck.gl and OGC's Moving Features write them.
_TIME_KEYS = ("coordTimes", "times", "timestamps", "datetimes", "time")


def geojson_fixes(feature: Feature, number: int) -> Iterable[Feature]:
    """The fixes of a line that has times, or else the feature itself."""
    match feature:
        case {
            "geometry": {
                "type": "LineString" | "MultiLineString" as kind,
                "coordinates": list(lines),
            },
            "properties": dict(fields),
        }:
            nested = fields.get("coordinateProperties")
            members = fields | nested if isinstance(nested, dict) else fields
            times = next((members[k] for k in _TIME_KEYS if isinstance(members.get(k), list)), None)
        case _:
            times = None
    if times is None:
        return [feature]
    if kind == "LineString":
        lines, times = [lines], [times]
    if len(lines) != len(times) or not all(isinstance(each, list) for each in (*lines, *times)):
        raise InputError(f"feature {number} needs a list of times for each of its lines")
    # Other lists, such as heart rates, would be repeated whole for every fix.
    own = {key: value for key, value in fields.items() if not isinstance(value, list | dict)}
    return _fixes(number, own, zip(lines, times, strict=True))


class KmlTracks:
    """Collects the `gx:Track`s of placemarks. Those of one `gx:MultiTrack` are its segments."""

    def __init__(self) -> None:
        self._tracks: list[tuple[dict[str, str], list[Segment]]] = []
        self._open: list[str] = []
        self._text: list[str] = []
        self.parser = parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._enter, self._leave
        parser.CharacterDataHandler = self._text.append

    def fixes(self) -> Iterator[Feature]:
        for number, (fields, segments) in enumerate(self._tracks):
            yield from _fixes(number, fields, segments)

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(name := tag.rpartition(":")[2])
        self._text.clear()
        if name == "Placemark":
            self._tracks.append(({}, []))
        elif name == "Track" and self._tracks:
            self._tracks[-1][1].append(([], []))

    def _leave(self, tag: str) -> None:
        text = "".join(self._text).strip()
        match self._open:
            case [*_, "Placemark", "name"]:
                self._tracks[-1][0]["name"] = text
            case [*above, "Track", "coord" | "when" as name] if "Placemark" in above:
                positions, times = self._tracks[-1][1][-1]
                if name == "when":
                    times.append(text)
                else:
                    positions.append(_position(text))
        self._open.pop()


def _position(text: str) -> list[float]:
    """An empty one stands for a fix that is missing."""
    try:
        return list(map(float, text.replace(",", " ").split()))
    except ValueError:
        raise InputError(f"a track has the position {text[:40]!r}, which is not numbers") from None


def _fixes(track: int, fields: dict[str, Any], segments: Iterable[Segment]) -> Iterator[Feature]:
    for segment, (positions, times) in enumerate(segments):
        if len(positions) != len(times):
            raise InputError(
                f"feature {track} has a line of {counted(len(positions), 'position')} and "
                f"{counted(len(times), 'time')}"
            )
        for position, time in zip(positions, times, strict=True):
            yield {
                "type": "Feature",
                "geometry": {"type": "Point", "coordinates": position},
                "properties": fields | {"track_fid": track, "track_seg_id": segment, "time": time},
            }
