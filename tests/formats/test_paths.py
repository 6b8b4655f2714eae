import pytest

from ringfence.formats.paths import files_read

NAMES = "a.shp a.SHX a.dbf a.csv a.b.dbf b.gpkg b.gpkg-wal c.mif c.mid d.gdb/table notes.txt"


@pytest.mark.parametrize(
    ("opened", "read"),
    [
        ("a.shp", "a.shp a.SHX a.dbf"),
        ("b.gpkg", "b.gpkg b.gpkg-wal"),
        ("d.gdb", "d.gdb/table"),
        ("a.csv", "a.csv"),
        ("absent.shp", ""),
        (".", "a.shp a.SHX a.dbf b.gpkg b.gpkg-wal c.mif c.mid d.gdb/table"),
    ],
)
def test_files_read_has_members_and_sidecars_and_nothing_else(tmp_path, opened, read):
    (tmp_path / "d.gdb").mkdir()
    for name in NAMES.split():
        (tmp_path / name).touch()
    assert set(files_read(tmp_path / opened)) == {tmp_path / name for name in read.split()}
