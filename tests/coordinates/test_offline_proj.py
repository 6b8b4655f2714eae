import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pyproj.network import is_network_enabled, set_network_enabled

from ringfence.coordinates import offline_proj
from ringfence.coordinates.crs import Reprojection
from tests.listening import listener  # noqa: F401


def on_a_new_thread(work, *arguments):
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work, *arguments).result()


@pytest.mark.parametrize("default", [True, False])
def test_a_frozen_program_stays_offline_and_keeps_its_settings(listener, monkeypatch, default):  # noqa: F811
    crs = f"+proj=longlat +ellps=GRS80 +nadgrids=@{listener.url}/grid.tif +type=crs"
    monkeypatch.setenv("PROJ_NETWORK_ENDPOINT", listener.url)
    monkeypatch.setattr(sys, "executable", None)
    offline_proj._offline_thread.cache_clear()
    set_network_enabled(True)
    on_a_new_thread(set_network_enabled, default)
    try:
        moved = Reprojection("EPSG:4326", crs)(np.array([1.0]), np.array([2.0]))
        assert np.concatenate(moved) == pytest.approx([1, 2])
        assert not listener.requests
        assert (is_network_enabled(), on_a_new_thread(is_network_enabled)) == (True, default)
    finally:
        set_network_enabled(False)
