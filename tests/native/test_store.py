"""Stored code is found only where it is right and safe. The store never looks inside the code."""

import json
import os

import pytest

from ringfence.native import key, store

posix = pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX permissions")
HERE = key.this_process()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "SHIPPED", tmp_path / "shipped")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    store.shipped_key.cache_clear()
    yield tmp_path / "ringfence"
    store.shipped_key.cache_clear()


def ship(built):
    store.SHIPPED.mkdir()
    (store.SHIPPED / store.KEY_FILE).write_text(json.dumps(built._asdict()))
    (store.SHIPPED / "area.bin").write_bytes(store.seal(b"shipped", "area", built))


def test_code_for_a_lesser_cpu_is_used():
    ship(HERE._replace(features=HERE.features[:2]))
    assert store.find("area") == b"shipped"


@pytest.mark.parametrize(
    ("part", "value", "reason"),
    [
        ("sources", "0" * 16, "source has changed"),
        ("numba", "0.1.0", f"Numba 0.1.0, not {HERE.numba}"),
        ("llvmlite", "0.1.0", "llvmlite 0.1.0"),
        ("python", "cpython-39-darwin", "Python cpython-39-darwin"),
        ("settings", "NUMBA_OPT=1", "built without"),
        ("features", [*HERE.features, "vliw"], "this CPU lacks vliw"),
    ],
)
def test_each_part_of_the_key_must_match(part, value, reason, monkeypatch):
    other = HERE._replace(**{part: value})
    ship(other)
    with monkeypatch.context() as patch:
        patch.setattr(store, "this_process", lambda: other)
        store.save("area", b"cached")
    assert store.find("area") is None
    assert reason in store.shipped_key()[1]


def test_installs_with_no_sources_share_no_code(tmp_path, monkeypatch):
    monkeypatch.setattr(key, "PACKAGE", tmp_path)
    assert key.digest() != key.digest()


DAMAGE = {
    "empty": lambda content: b"",
    "cut off": lambda content: content[:-1],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:-3] + bytes([content[-3] ^ 1]) + content[-2:],
    "another kernel's": lambda content: store.seal(b"other", "length", HERE),
    "other JSON": lambda content: b"[1]",
}


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("name", ["area.bin", store.KEY_FILE])
def test_a_damaged_file_reads_as_missing_and_is_replaced(damage, name, cache):
    ship(HERE)
    store.save("area", b"cached")
    for path in (store.SHIPPED / name, *cache.iterdir()):
        path.write_bytes(damage(path.read_bytes()))
    assert store.find("area") is None
    store.save("area", b"again")
    assert store.find("area") == b"again"


@posix
@pytest.mark.parametrize("mode", [0o775, 0o757, 0o1777])
@pytest.mark.parametrize("place", ["folder", "file"])
def test_nothing_is_loaded_that_others_can_write(mode, place, cache):
    store.save("area", b"cached")
    assert store.find("area") == b"cached"
    (cache if place == "folder" else next(cache.iterdir())).chmod(mode)
    assert store.find("area") is None


@posix
def test_another_users_cache_is_neither_read_nor_written(cache, monkeypatch):
    store.save("area", b"cached")
    if os.geteuid() == 0:
        os.chown(cache, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: 12345)
    store.save("length", b"cached")
    assert store.find("area") is None and len(list(cache.iterdir())) == 1


@posix
def test_a_loose_umask_does_not_spoil_the_cache():
    before = os.umask(0)
    try:
        store.save("area", b"cached")
    finally:
        os.umask(before)
    assert store.find("area") == b"cached"
