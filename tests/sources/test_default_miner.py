from datetime import date

import numpy as np
import pandas as pd
import pytest
import shapely
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import fireproc
from fireproc.sources import tally
from fireproc.sources.calendar import Record
from tests.sources.histories import KM, PIXEL_KM, PLACE, elsewhere, every, in_april, mine, save, screen, seen

SENSORS = list(PIXEL_KM)
IRREGULAR = pd.Timestamp("2019-01-01") + pd.to_timedelta(np.cumsum([20, 3, 150, 40, 1, 270, 75, 130] * 2) + 300, "D")


@pytest.mark.parametrize("sensor", SENSORS)
def test_each_kind_is_found_with_its_evidence(sensor):
    sources = mine(
        seen(every(5), sensor=sensor, frp=4),
        seen(in_april(), (28, 112), sensor=sensor),
        seen(IRREGULAR, (29, 112), sensor=sensor, frp=4),
    )
    assert list(sources.kind) == ["fixed", "periodic", "recurring"]
    fixed, periodic, recurring = (row for _, row in sources.iterrows())
    assert (fixed.consecutive_months, fixed.usual_frp, fixed.days) == (12, 4, len(every(5)))
    assert (periodic.season, periodic.season_years, list(periodic.active_months)) == ("spring", 5, [3, 4, 5])
    assert list(recurring.sighting_days) == list(IRREGULAR.date)
    assert fixed.confidence > periodic.confidence > 0.5
    assert fixed.geometry.contains(shapely.Point(PLACE[::-1]))


def test_the_footprint_follows_the_sensor():
    areas = [mine(seen(every(5), sensor=sensor), out=sensor).geometry[0].area for sensor in SENSORS]
    assert areas[0] * 5 < areas[1] < areas[2] / 5


@pytest.mark.parametrize("place", [(27.01, 112.01), (-17.0, 180.0), (71.0, -150.0)])
def test_a_plant_on_a_cell_edge_is_one_source(place):
    east, north = np.random.default_rng(0).normal(0, 0.25, (2, len(every(4))))
    history = seen(every(4), place, east_km=east, north_km=north)
    assert len(mine(history)) == 1
    assert set(screen(seen(["2024-01-05"] * 2, place, east_km=[-0.2, 0.2])).label) == {"fixed"}


def test_sightings_split_between_two_coarse_pixels_add_up():
    assert len(mine(seen(IRREGULAR, sensor="ahi", frp=60, north_km=np.arange(16) % 2 * 2.22), elsewhere())) == 1


@pytest.mark.parametrize("sensor", ["viirs", "modis"])
@pytest.mark.parametrize("months", [(10, 11), (3, 4, 5, 6, 9, 10, 11)], ids=["autumn", "most of the year"])
def test_a_towns_crop_fires_are_no_source(sensor, months):
    random = np.random.default_rng(1)
    days = random.choice(every(1)[every(1).month.isin(months)], 1500)
    east, north = random.uniform(-4, 4, (2, 1500))
    assert mine(seen(days, sensor=sensor, east_km=east, north_km=north)).empty


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize(("start", "end"), [("2021-03-01", "2021-03-20"), ("2020-10-20", "2021-03-10")])
def test_one_long_wildfire_is_no_source(sensor, start, end):
    assert mine(seen(every(1, start, end), sensor=sensor), elsewhere()).empty


def test_a_wide_peat_fire_of_eight_months_is_no_source():
    random = np.random.default_rng(3)
    east, north = random.uniform(-5, 5, (2, 20_000))
    days = random.choice(every(1, "2021-03-01", "2021-10-31"), 20_000)
    assert mine(seen(days, east_km=east, north_km=north), elsewhere()).empty


def test_sensors_mix_into_one_source():
    sources = mine(
        seen(every(3), sensor="viirs", frp=2),
        seen(every(7), sensor="modis", frp=15, east_km=0.4),
        seen(every(2), sensor="ahi", frp=60, north_km=1.0),
    )
    assert [list(sources[name][0]) for name in ("sensors", "sensor_high_frp")] == [SENSORS, [2, 15, 60]]
    assert list(sources.radius_km) == [0.375]
    new = [seen(["2024-01-05"], sensor="ahi", frp=70, north_km=1.0), seen(["2024-02-05"], sensor="viirs", frp=70)]
    assert list(screen(*new).label) == ["fixed", "fire"]


def test_months_hidden_by_cloud_do_not_break_a_run():
    days = every(2, "2021-01-01", "2021-10-31")
    history = [seen(days[~days.month.isin([4, 5])], sensor="ahi"), seen(["2021-12-30"], (10, 100), sensor="ahi")]
    assert list(mine(*history).kind) == ["recurring"]

    looks = np.ones((12, 3, 3), "int16")
    looks[3:5, 1, 1] = 0
    axes = {
        "time": pd.date_range("2021-01-01", periods=12, freq="MS"),
        "latitude": [27.02, 27.0, 26.98],
        "longitude": [111.98, 112.0, 112.02],
    }
    save("detected/hotspots.parquet", *history)
    xr.Dataset({"clear_looks": (list(axes), looks)}, axes).to_netcdf("detected/coverage.nc")
    sources = fireproc.mine(hotspots="detected", out="clouds")
    assert (sources.kind[0], sources.consecutive_months[0]) == ("fixed", 8)


def test_a_source_that_goes_quiet_lapses():
    source = mine(seen(every(5, end="2020-12-31")), elsewhere()).iloc[0]
    assert source.status == "lapsed"
    assert source.active_until < date(2022, 1, 2)


def test_years_without_data_are_not_silence():
    assert list(mine(seen(every(5, end="2020-12-31")), seen(["2023-01-02"], (10, 100))).status) == ["active"]


def test_the_order_of_rows_does_not_matter():
    random = np.random.default_rng(2)
    days = random.choice(every(1), 900)
    history = seen(
        days, east_km=random.normal(0, 0.5, 900), north_km=random.normal(0, 0.5, 900), frp=random.random(900)
    )
    pd.testing.assert_frame_equal(mine(history, out="one"), mine(history.sample(frac=1, random_state=0), out="other"))


@given(st.integers(0, 1000), st.sampled_from([(0.0, 0.0), (65.0, 180.0), (-40.0, -179.99)]))
def test_the_kernel_counts_what_numpy_counts(seed, centre):
    random = np.random.default_rng(seed)
    y = centre[0] + random.uniform(-3, 3, 200) * KM
    x = (centre[1] + random.uniform(-3, 3, 200) * KM + 180) % 360 - 180
    day = random.integers(17897, 19722, 200)
    lattice = tally.build_lattice(y, x, day, np.ones(200, "f4"), 1.0, Record((2019, 2023), 17897, 19722))
    bounds, days = lattice.cell_bounds, lattice.day.astype("datetime64[D]") + np.timedelta64(17532, "D")
    y, x = lattice.latitude, lattice.longitude
    for point, counts in enumerate(tally.tally(lattice, y, x)[:20]):
        km = np.hypot(y - y[point], ((x - x[point] + 180) % 360 - 180) * np.cos(np.radians(y[point]))) / KM
        near = pd.DatetimeIndex(days[np.repeat(km <= 1, np.diff(bounds))])
        expected = [near.nunique(), near.to_period("M").nunique(), near.month.nunique(), near.year.nunique()]
        assert list(counts[[tally.DAYS, tally.MONTHS, tally.MONTHS_OF_YEAR, tally.YEARS]]) == expected
