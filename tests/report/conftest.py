import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

import fireproc

# Names as a user might give them to known sites.
AWKWARD_NAMES = [
    "湘潭钢铁厂",
    '=HYPERLINK("x","y")',
    "</script><img src=x onerror=\"document.title='changed'\">",
    "<r>a & b ]]></r>",
    '["a", 1]',
    "007",
    "a;=1+1",
]


def firms_rows(times, latitude, longitude, frp):
    times = pd.DatetimeIndex(times)
    place = {"latitude": latitude, "longitude": longitude, "bright_ti4": 330.5, "frp": frp}
    return pd.DataFrame(place | {"acq_date": times.strftime("%Y-%m-%d"), "acq_time": times.strftime("%H%M")})


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A registry of a plant, a spring burn and the named sites, and a screening of the same hotspots."""
    folder = tmp_path_factory.mktemp("study")
    days = pd.date_range("2020-01-01 05:12", "2023-12-31 05:12")
    spring = days[(days.month == 4) & (days.day < 21)]
    rng = np.random.default_rng(0)
    rows = [
        firms_rows(days[::3], 27.8, 112.9, rng.uniform(2, 6, len(days[::3])).round(1)),
        firms_rows(spring, 28.6, 111.4, 3.8),
        firms_rows(["2022-10-17 17:48"] * 3, [26.1, 26.103, 26.106], 111.9, [80, 420.5, 60]),
        firms_rows(["2021-02-02 05:30"], 29.2, 110.5, 7),
        firms_rows(days[: len(AWKWARD_NAMES)], 25 + np.arange(len(AWKWARD_NAMES)) / 10, 113.0, 2),
    ]
    pd.concat(rows).to_csv(folder / "firms.csv", index=False)
    sites = {"name": AWKWARD_NAMES, "latitude": 25 + np.arange(len(AWKWARD_NAMES)) / 10, "longitude": 113.0}
    pd.DataFrame(sites).to_csv(folder / "sites.csv", index=False)
    options = {"hotspots": folder / "firms.csv", "workers": 0, "timezone": "Asia/Shanghai"}
    fireproc.mine(**options, sites=folder / "sites.csv", bbox=(108.8, 24.6, 114.3, 30.2), out=folder / "registry")
    fireproc.screen(**options, registry=folder / "registry", out=folder / "screened")
    return folder


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A few days of scenes, and Sentinel-2 with labels."""
    folder = tmp_path_factory.mktemp("simulated")
    fireproc.simulate(start="2023-01-01", end="2023-01-06", bbox=(111, 27, 111.7, 27.7), out=folder, workers=0)
    return folder


@pytest.fixture(scope="session")
def opened():
    """Open a report in Chromium, offline. Any console message, script error or request fails the test."""
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    from tests.browser import chromium, open_report

    with chromium() as browser:

        @contextmanager
        def visit(path):
            page, complaints = open_report(browser, path)
            yield page
            page.context.close()
            assert complaints == []

        yield visit
