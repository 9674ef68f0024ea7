import shutil

import pytest

import fireproc


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """Four days around the change of satellite, five scenes a day."""
    out = tmp_path_factory.mktemp("simulated")
    days = {"start": "2022-12-11", "end": "2022-12-14", "hours": "01:00-05:00", "every": 60, "timezone": "UTC"}
    fireproc.simulate(bbox=(111, 27, 112.2, 28.2), **days, seed=3, out=out, workers=0)
    return out / "archive"


@pytest.fixture
def archive(simulated, tmp_path):
    return shutil.copytree(simulated, tmp_path / "archive")
