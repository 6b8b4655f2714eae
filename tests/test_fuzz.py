import pytest

from tests import fuzz


@pytest.mark.parametrize("check", fuzz.CHECKS, ids=lambda check: check.__name__)
def test_the_first_seeds(check):
    seeds = range(fuzz.CHECKS.index(check), 18 * len(fuzz.CHECKS), len(fuzz.CHECKS))
    assert {fuzz.run_case(seed) for seed in seeds} == {check.__name__}
