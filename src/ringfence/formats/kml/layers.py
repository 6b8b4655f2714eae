"""KML's folders as layers, each alone or several as one."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from ringfence.coordinates.column_names import added_names
from ringfence.errors import InputError, naming
from ringfence.formats.atomic import scratch_folder
from ringfence.formats.gdal.datasets import Dataset
from ringfence.formats.gdal.layers import GdalLayer, Layer, gdal_layers
from ringfence.formats.gdal.settings import KML_FIELDS, KML_STYLE, calling_gdal
from ringfence.formats.kml.folders import Folder, Kml


class KmlLayer(NamedTuple):
    """Some folders, each with its name. Several add the field `folder`."""

    dataset: Dataset
    name: str
    kml: Kml
    folders: dict[Folder, str]

    def holds(self, kind: str) -> bool:
        return any(kind in folder.kinds for folder in self.folders)

    def is_empty(self) -> bool:
        return False

    @contextlib.contextmanager
    def open(self, batch_size: int = 65_536) -> Iterator[Layer]:
        placemarks = [each for each in self.kml.placemarks if each.folder in self.folders]
        with scratch_folder() as folder:
            copy = self.dataset._replace(path=folder / "all.kml")
            copy.path.write_bytes(self.kml.flattened(placemarks))
            # This driver needs our settings to last for the whole read.
            with calling_gdal(), GdalLayer(copy, "all", "Unknown").open(batch_size) as layer:
                table = pa.Table.from_batches(layer.batches, layer.schema)
        if len(table) != len(placemarks):
            raise InputError(f"GDAL read {len(table):,} of its {len(placemarks):,} placemarks")
        table = _own_fields(table)
        if len(self.folders) > 1:
            (name,) = added_names(table.column_names, ["folder"], prefix="kml:")
            names = pa.array([self.folders[each.folder] for each in placemarks])
            table = table.add_column(table.schema.get_field_index(layer.geometry), name, names)
        batches = iter(table.to_batches(batch_size))
        yield layer._replace(schema=table.schema, batches=batches, size=len(table))


def layers_of(dataset: Dataset) -> list[GdalLayer | KmlLayer]:
    """The layers that have geometry, in any format that GDAL reads."""
    return [*(_kml_layers if dataset.suffix == ".kml" else gdal_layers)(dataset)]


def merged(layers: list[KmlLayer]) -> KmlLayer:
    """Layers of one file, as one."""
    folders = {folder: name for layer in layers for folder, name in layer.folders.items()}
    return layers[0]._replace(folders=folders)


def _kml_layers(dataset: Dataset) -> list[KmlLayer]:
    import pyogrio

    with naming(dataset.label):
        if "LIBKML" not in pyogrio.list_drivers():
            raise InputError(
                "this GDAL has no LIBKML driver, and would drop KML's fields: "
                "install that driver, or pyogrio from PyPI"
            )
        kml = Kml(dataset.path.read_bytes())
    layers, copies = [], dict[str, int]()
    for folder in dict.fromkeys(placemark.folder for placemark in kml.placemarks):
        name = folder.name.strip() or dataset.path.stem
        copies[name] = copies.get(name, 0) + 1
        distinct = name if copies[name] == 1 else f"{name} (#{copies[name]})"
        layers.append(KmlLayer(dataset, distinct, kml, {folder: name}))
    return layers


def _own_fields(table: pa.Table) -> pa.Table:
    """Without drawing settings. KML's standard fields give way to a file's of the same name."""
    table = table.drop_columns([f"kml:{n}" for n in KML_STYLE if f"kml:{n}" in table.column_names])
    table = table.select(sorted(table.column_names, key=lambda name: not name.startswith("kml:")))
    taken = {name.lower() for name in table.column_names}
    plain = {f"kml:{name}": name for name in KML_FIELDS if name.lower() not in taken}
    return table.rename_columns([plain.get(name, name) for name in table.column_names])
