import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# The first example of a test may wait for the compiler.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

ROOT = Path(__file__).parents[1]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Wine lacks the part of Windows in which Arrow looks up a time zone by its name."""
    try:
        return (yield)
    except Exception as error:
        if os.name == "nt" and "WINEPREFIX" in os.environ and "time zone database" in str(error):
            pytest.skip("Wine has no time zone database")
        raise


@pytest.fixture(scope="session")
def shared():
    """The folder of real maps and outside test cases, kept beside the checkout."""
    folder = ROOT.parent / "shared"
    if not (folder / "cases").is_dir():
        pytest.skip("the outside test data is not in ../shared")
    return folder


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples" / "data"
