import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
settings.load_profile("seeded")

pytest_plugins = ["tests.servers"]

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("the real data is not at ../shared/data")
    return SHARED_DATA


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    """No test sees the developer's catalog or cluster, or writes into the checkout."""
    monkeypatch.delenv("FIREPROC_CATALOG", raising=False)
    monkeypatch.delenv("DASK_SCHEDULER_ADDRESS", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def command():
    """Run a job as a user types it."""

    def run(job, *arguments, **options):
        words = [sys.executable, "-m", f"fireproc.jobs.{job}", *map(str, arguments)]
        return subprocess.run(words, capture_output=True, text=True, timeout=600, **options)

    return run
