import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cachecast.core import arrays

pytest.register_assert_rewrite("support")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_finish():
    """Spares the garbage collector the modules and the tests, which took a tenth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def few_replications(monkeypatch):
    """For tests of exact values. A tiny log with chance misses would get thousands of runs."""
    monkeypatch.setattr("cachecast.experiment.budget.AUTO_MOST_REPLICATIONS", 20)


@pytest.fixture(scope="session")
def data():
    """The folder of public traces and logs."""
    if not os.environ.get("CACHECAST_DATA"):
        pytest.skip("CACHECAST_DATA does not name the public data")
    return Path(os.environ["CACHECAST_DATA"])


@pytest.fixture(autouse=True)
def shared_zeros_stay_zero():
    """A write to them, from Python or from a kernel, would change every later result."""
    yield
    assert not arrays._ZEROS.any()


@pytest.fixture
def own_pytest(monkeypatch):
    """Makes `pytest` in a command that of this interpreter."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path
