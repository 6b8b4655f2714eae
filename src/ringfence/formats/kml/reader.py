"""KML's folders as layers, each alone or several as one."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pyarrow as pa

from ringfence.cells.geometry.features import Features
from ringfence.coordinates.column_names import added_names
from ringfence.coordinates.crs import CrsLike
from ringfence.errors import InputError
from ringfence.formats.gdal.drivers import xml_in_utf8
from ringfence.formats.gdal.external_sources import vet_kml
from ringfence.formats.gdal.reader import GdalLayer, OpenLayer
from ringfence.formats.gdal.settings import KML_FIELDS, KML_STYLE, calling_gdal
from ringfence.formats.input_file import InputFile
from ringfence.formats.kml.folders import Folder, Kml
from ringfence.formats.layers import FieldPicker, Kind, Layer


def kml_layers(file: InputFile) -> list["KmlLayer"]:
    import pyogrio

    if "LIBKML" not in pyogrio.list_drivers():
        raise InputError(
            "this GDAL has no LIBKML driver, and would drop KML's fields: "
            "install that driver, or pyogrio from PyPI"
        )
    kml = Kml(xml_in_utf8(file) or file.on_disk().read_bytes())
    path = file.scratch() / "all.kml"
    layers, copies = [], dict[str, int]()
    for folder in dict.fromkeys(placemark.folder for placemark in kml.placemarks):
        name = folder.name.strip() or file.stem
        copies[name] = copies.get(name, 0) + 1
        distinct = name if copies[name] == 1 else f"{name} (#{copies[name]})"
        layers.append(KmlLayer(file, distinct, path, kml=kml, folders={folder: name}))
    return layers


@dataclass(kw_only=True)
class KmlLayer(GdalLayer):
    """Some folders, each with its name. Several add the field `folder`."""

    kml: Kml
    folders: dict[Folder, str]

    def holds(self, kind: Kind) -> bool:
        return any(kind in folder.kinds for folder in self.folders)

    def is_empty(self) -> bool:
        return False

    def joined(self, layers: Sequence[Layer]) -> "KmlLayer | None":
        own = [each for each in layers if isinstance(each, KmlLayer) and each.kml is self.kml]
        folders = {folder: name for each in own for folder, name in each.folders.items()}
        return replace(self, folders=folders) if len(own) == len(layers) else None

    def features(self, *, crs: CrsLike | None, circles: bool, pick: FieldPicker | None) -> Features:
        features = super().features(crs=crs, circles=circles, pick=pick)
        if (table := features.attributes) is None:
            return features
        standard = [name for name in table.schema.names if name.removeprefix("kml:") in KML_FIELDS]
        unused = [name for name in standard if table[name].null_count == len(table)]
        return features._replace(attributes=table.drop_columns(unused))

    @contextlib.contextmanager
    def open(self, batch_size: int, pick: FieldPicker | None = None) -> Iterator[OpenLayer]:
        placemarks = [each for each in self.kml.placemarks if each.folder in self.folders]
        self.path.write_bytes(self.kml.flattened(placemarks))
        vet_kml(self.path)
        # This driver needs our settings to last for the whole read.
        with calling_gdal(), GdalLayer(self.file, "all", self.path).open(batch_size) as layer:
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


def _own_fields(table: pa.Table) -> pa.Table:
    """Without drawing settings. KML's standard fields give way to a file's of the same name."""
    table = table.drop_columns([f"kml:{n}" for n in KML_STYLE if f"kml:{n}" in table.column_names])
    table = table.select(sorted(table.column_names, key=lambda name: not name.startswith("kml:")))
    taken = {name.lower() for name in table.column_names}
    bare = {f"kml:{name}": name for name in KML_FIELDS if name.lower() not in taken}
    return table.rename_columns([bare.get(name, name) for name in table.column_names])
