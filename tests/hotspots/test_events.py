from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

import fireproc
from fireproc.errors import InputError
from fireproc.hotspots.events import group_events
from tests.sources.histories import KM, every, mine, screen, seen


@given(st.integers(0, 1000), st.sampled_from([(0.0, 0.0), (60.0, 180.0), (-45.0, 170.0)]))
def test_close_hotspots_share_an_event_and_events_have_no_wide_gaps(seed, centre):
    random = np.random.default_rng(seed)
    north, east, hours = random.uniform(-8, 8, 80), random.uniform(-8, 8, 80), random.integers(0, 300, 80)
    longitude = (centre[1] + east * KM / np.cos(np.radians(centre[0])) + 180) % 360 - 180
    event = group_events(centre[0] + north * KM, longitude, hours * 3600, 1.5, 48)
    km, soon = np.hypot(north - north[:, None], east - east[:, None]), np.abs(hours - hours[:, None]) <= 48
    together = event == event[:, None]
    assert together[soon & (km < 1.4)].all()
    assert ((together & soon & (km < 4.3)).sum(axis=1) >= np.minimum(together.sum(axis=1), 2)).all()


def test_events_have_their_times_peak_and_outline():
    mine(seen(every(5)))
    wildfire = seen(["2024-03-01", "2024-03-02", "2024-03-03"], (-17, 179.99), [5, 80, np.nan], east_km=[0, 1, 2])
    screened = screen(wildfire, seen(["2024-03-04"]), seen(["2024-03-09"], (-17, 179.99)))
    assert screened.event_id.fillna(0).tolist() == [1, 1, 1, 0, 2]
    first = geopandas.read_parquet("screened/events.parquet").iloc[0]
    assert (first.start.day, first.end.day, first.hotspots, first.peak_frp) == (1, 3, 3, 80)
    assert first.geometry.contains(shapely.Point(180.005, -17))
    assert first.geometry.area < 0.001


def test_scores_against_verified_fires():
    mine(seen(every(5)))
    day = ["2024-01-12"]
    screen(seen(day, hour=2), seen(day * 3, (28, 112), east_km=[0, 2, 50], hour=2.6), seen(day, (29, 112), hour=0))
    Path("verified.csv").write_text(
        "经度,纬度,时间\n112,28,2024-01-12 10:00\n112,27,2024-01-12 10:00\n"
        "112,29,2024-01-12 13:00\n112,28,2023-05-01 9:00\n"
    )
    options = {"screened": "screened", "verified": "verified.csv", "timezone": "Asia/Shanghai", "hours": 3}
    scores = fireproc.evaluate("fires", out="scores", **options)
    assert (scores["accuracy"], scores["recall"]) == (2 / 4, 1 / 3)
    assert scores["slots"][["slot", "hotspots", "fixed", "fire", "verified"]].to_numpy().tolist() == [
        ["08:00", 1, 0, 1, 0],
        ["10:00", 1, 1, 0, 0],
        ["10:30", 3, 0, 3, 2],
    ]
    outcomes = geopandas.read_parquet("scores/verified.parquet").outcome
    assert list(outcomes) == ["found", "screened out", "not detected", "other day"]

    Path("verified.csv").write_text("经度,纬度,时间\n112,28,2024-01-12 10:00\n112,?,2024-01-12 10:00\n")
    with pytest.raises(InputError, match="line 3"):
        fireproc.evaluate("fires", **options)
