"""The one way in to a file, for points and for zones.

A file is unpacked (`input_file`), identified (`registry`) and split into layers, of which one is
chosen (`layers`). That layer gives its rows in batches, or its features whole.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pyarrow as pa

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.crs import CrsLike
from ringfence.coordinates.resolve import Batch, PointSchema, ReadOptions
from ringfence.core.outlines import check_limits
from ringfence.errors import InputError, InputWarning, naming
from ringfence.formats.encodings import codec_named
from ringfence.formats.input_file import InputFile, open_files, refusing
from ringfence.formats.layers import (
    FieldPicker,
    Kind,
    Layer,
    TableLayer,
    choose_layer,
    row_kinds,
    zone_kinds,
)
from ringfence.formats.paths import display_name, find_files, folder_keys, is_table, path_below
from ringfence.formats.registry import load
from ringfence.formats.source import TRACK, LazyBatch, Source, StoredFile
from ringfence.shapes.zone_tables import concatenated


@contextlib.contextmanager
def open_dataset(
    source: str,
    kinds: Sequence[Kind],
    *,
    layer: str | None = None,
    encoding: str | None = None,
    whole_map: bool = False,
) -> Iterator[Layer]:
    """The layer of that name, or else the one that holds the first of `kinds` that any does.

    `source` is one of `find_files`. With `whole_map`, layers that only sort one map are joined.
    """
    label = display_name(source)
    with contextlib.ExitStack() as stack:
        with blaming(source):
            files = open_files(source, encoding and codec_named(encoding), stack)
            if len(files) > 1 and is_table(files[0].name):  # Only the chosen table is unzipped.
                tables = [TableLayer(file, file.name) for file in files]
                files, layer = [choose_layer(label, tables, layer, kinds).file], None
            layers = [each for file in files for each in _layers_of(file)]
            chosen = choose_layer(label, layers, layer, kinds, whole_map=whole_map)
        yield chosen


def read_file(
    pattern: str,
    *,
    layer: str | None = None,
    encoding: str | None = None,
    crs: CrsLike | None = None,
    circles: bool = False,
    pick: FieldPicker | None = None,
) -> tuple[Features, bool]:
    """The features of a path, folder or glob, and whether their format's default CRS is WGS 84.

    `circles` asks for points. The other options are those of `Layer.features`.
    """
    parts: list[Features] = []
    zones = vertices = 0
    for file in find_files(pattern, prefer_maps=True):
        kinds = zone_kinds(circles)
        with open_dataset(file, kinds, layer=layer, encoding=encoding, whole_map=True) as chosen:
            with blaming(chosen.file.label):
                part = chosen.features(crs=crs, circles=circles, pick=pick)
                part = part if crs is None else part._replace(crs=crs)
                zones += part.outlines.zone_count
                vertices += len(part.outlines.vertices)
                check_limits(zones=zones, vertices=vertices)
            is_wgs84 = chosen.is_wgs84_by_default
        if (fields := part.attributes) is not None:
            keys = folder_keys(file, pattern, fields.column_names)
            part = part._replace(attributes=_with_keys(fields, keys))
        parts.append(part)
    with blaming(pattern):
        return concatenated(parts), is_wgs84


@contextlib.contextmanager
def open_points(
    files: Sequence[str], options: ReadOptions, *, root: str, like: PointSchema | None = None
) -> Iterator[Source]:
    """Open the files that `root` stands for as one table, laid out like the first or `like`."""
    with _open_part(files[0], options, root, like) as first:
        sources = [first.notes]

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            for number, file in enumerate(files):
                later = _open_part(file, options, root, first.layout)
                with later if number else contextlib.nullcontext(first) as source:
                    for piece in source.pieces(rows, keep):
                        share = piece.progress
                        progress = None if share is None else (number + share) / len(files)
                        yield piece._replace(progress=progress)
                    if number:
                        sources.append(source.notes)

        stored = [*first.stored, *(StoredFile.at(Path(file)) for file in files[1:] if first.stored)]
        rows = first.rows * len(files)
        yield first._replace(pieces=pieces, notes=_Notes(sources), rows=rows, stored=stored)


@contextlib.contextmanager
def blaming(file: str) -> Iterator[None]:
    """`naming`, also for what Arrow raises."""
    faults = pa.ArrowException, OSError
    with naming(display_name(file)), refusing(faults, "Arrow could not process it"):
        yield


def _layers_of(file: InputFile) -> Sequence[Layer]:
    with naming(file.label):
        if file.format.layers is None:
            return [TableLayer(file, file.name)]
        layers: Sequence[Layer] = load(file.format.layers)(file)
        return layers


def _with_keys(table: pa.Table, keys: dict[str, str | None]) -> pa.Table:
    for key, value in keys.items():
        table = table.append_column(key, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


@contextlib.contextmanager
def _open_part(
    file: str, options: ReadOptions, root: str, like: PointSchema | None
) -> Iterator[Source]:
    kinds = row_kinds(options)
    with open_dataset(file, kinds, layer=options.layer, encoding=options.encoding) as layer:
        label = layer.file.label
        with blaming(label):
            source = layer.rows(options)
            schema = source.layout.schema
            keys = folder_keys(file, root, schema.names)
            # Each file numbers its tracks from 0, so only its name tells them apart.
            if (options.tracks or TRACK in schema.names) and file != root:
                (name,) = added_names([*schema.names, *keys], ["file"], prefix="track_")
                keys[name] = path_below(file, root)
            for key in keys:
                schema = schema.append(pa.field(key, pa.string()))
            layout = replace(source.layout, schema=schema)
            if like is not None:
                # Devices add fields of their own to GPX, and a track needs none of them.
                loose = options.tracks and TRACK in {*schema.names} & {*like.schema.names}
                _check_alike(layout, like, same_columns=not loose)

        def load(read: Callable[[], Batch]) -> Batch:
            with blaming(label):
                batch = read()
                table = _with_keys(batch.table, keys)
                return batch._replace(table=_conformed(table, like.schema) if like else table)

        def pieces(rows: int, keep: Sequence[str] | None) -> Iterator[LazyBatch]:
            with blaming(label):
                for piece in source.pieces(rows, keep):
                    yield piece._replace(load=partial(load, piece.load), file=display_name(file))

        notes = _Notes([source.notes, layout.notes])
        yield source._replace(layout=like or layout, pieces=pieces, notes=notes)


class _Notes:
    """Several lists of notes as one, while readers are still adding to them."""

    def __init__(self, lists: list[Iterable[InputWarning]]) -> None:
        self._lists = lists

    def __iter__(self) -> Iterator[InputWarning]:
        return itertools.chain.from_iterable(self._lists)


def _check_alike(layout: PointSchema, first: PointSchema, *, same_columns: bool) -> None:
    names, wanted = layout.schema.names, first.schema.names
    alike = names == wanted or sorted(names) == sorted(wanted) == sorted(set(names))
    if same_columns and not alike:
        differing = sorted(set(names) ^ set(wanted))[:6] or "their order"
        raise InputError(f"its columns differ from the first file's in {differing}. Run it apart")
    if layout.crs != first.crs or layout.lonlat != first.lonlat:
        raise InputError("its CRS differs from the first file's. Run it apart")


def _conformed(table: pa.Table, schema: pa.Schema) -> pa.Table:
    if table.column_names != schema.names:
        for field in schema:
            if field.name not in table.column_names:
                table = table.append_column(field, pa.nulls(len(table), field.type))
        table = table.select(schema.names)
    for at, (field, column) in enumerate(zip(schema, table.columns, strict=True)):
        if column.type in (field.type, pa.null()):
            continue
        try:
            same = column.cast(field.type)
            lossless = same.cast(column.type).equals(column)
        except pa.ArrowException:
            lossless = False
        if not lossless:
            raise InputError(
                f"column {field.name!r} holds {column.type}, but {field.type} in the first file. "
                "Run it apart"
            )
        table = table.set_column(at, field, same)
    return table
