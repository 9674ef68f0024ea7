"""Each of the paper's rules on both sides of its boundary."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fireproc.hotspots.table import hotspot_table
from fireproc.sources.calendar import Record, warping_cost
from fireproc.sources.paper import mine_cells
from fireproc.sources.parameters import MiningParameters
from tests.sources.histories import elsewhere, mine, screen, seen

YEARS = (2019, 2020, 2021, 2022, 2023)
places = st.tuples(st.integers(-3000, 3000), st.integers(-8999, 9000)).map(lambda cell: (cell[0] / 50, cell[1] / 50))


def source(days, place, years=YEARS):
    """The one source that noon hotspots on these days make, or None."""
    rows = seen(days, place, hour=12 - place[1] / 15).astype({"frp": "float32", "pixel_km": "float32"})
    rows["time"] = rows.time.dt.round("s")
    found = mine_cells(hotspot_table(dict(rows.items())), Record(years, 0, 0), None, MiningParameters())
    return next(iter(found.table.to_pylist()), None)


def kind(*arguments, **options):
    return (source(*arguments, **options) or {}).get("kind")


def months(first, count, day):
    return [pd.Timestamp(2019, 1, day) + pd.DateOffset(months=first + step) for step in range(count)]


@given(places, st.integers(0, 53), st.integers(1, 28))
def test_seven_consecutive_months_are_fixed_and_six_are_not(place, first, day):
    assert kind(months(first, 7, day), place) == "fixed"
    assert kind(months(first, 6, day), place) is None


@given(places, st.integers(0, 52), st.integers(1, 6))
def test_a_month_without_a_hotspot_breaks_the_run(place, first, gap):
    days = months(first, 8, 15)
    del days[gap]
    assert kind(days, place) is None


@given(places, st.integers(7, 11), st.integers(0, 3))
def test_a_run_goes_on_from_december_into_january(place, first_month, year):
    assert source(months(12 * year + first_month - 1, 7, 1), place)["consecutive_months"] == 7


@given(places, st.lists(st.integers(0, 140), min_size=12, max_size=12, unique=True), st.integers(0, 1600))
def test_twelve_days_are_recurring_and_eleven_are_not(place, offsets, first):
    days = list(pd.Timestamp("2019-01-01") + pd.to_timedelta(np.add(offsets, first), "D"))
    assert kind(days, place) == "recurring"
    assert kind([*days[:11], days[0]], place) is None


@given(places, st.integers(0, 3), st.lists(st.integers(0, 2), min_size=5, max_size=5), st.integers(0, 4))
def test_five_years_of_one_season_are_periodic_and_four_are_not(place, season, within, dropped):
    offsets = [max(12 * year + 3 * season + month - 1, 0) for year, month in enumerate(within)]
    days = [months(offset, 1, 15)[0] for offset in offsets]
    found = source(days, place)
    names = ["winter", "spring", "summer", "autumn"]
    assert (found["kind"], found["season"]) == ("periodic", names[(season + 2 * (place[0] < 0)) % 4])
    assert 0 <= found["dtw_distance"] < 0.01
    del days[dropped]
    assert kind(days, place) is None


def test_december_counts_to_the_next_winter():
    assert kind(["2019-01-10", "2019-12-10", "2021-02-10", "2021-12-31", "2022-12-01"], (27, 112)) == "periodic"
    assert kind([f"{year}-12-10" for year in YEARS], (27, 112)) is None


def test_under_three_years_nothing_is_periodic():
    assert kind(["2019-04-01", "2020-04-01"], (27, 112), years=YEARS[:2]) is None
    assert kind(["2019-04-01", "2020-04-01", "2021-04-01"], (27, 112), years=YEARS[:3]) == "periodic"


def test_the_first_kind_that_fits_wins():
    springs = [f"{year}-04-{day}" for year in YEARS for day in (10, 11, 12)]
    assert kind(springs, (27, 112)) == "periodic"
    assert kind([*map(pd.Timestamp, springs), *months(0, 7, 1)], (27, 112)) == "fixed"


@pytest.mark.parametrize(("timezone", "sources"), [(None, 0), ("Asia/Shanghai", 0), ("UTC", 1)])
def test_days_are_local(timezone, sources):
    days = pd.date_range("2020-03-02", periods=6, freq="3D")
    assert len(mine(seen(days, hour=-1), seen(days, hour=5), method="paper", timezone=timezone)) == sources


def test_a_registered_cell_hides_whatever_burns_in_it():
    mine(seen(months(0, 7, 1)), elsewhere(), method="paper")
    labels = screen(seen(["2030-01-01"] * 2, frp=5000, north_km=[1.0, 1.2])).label
    assert list(labels) == ["fixed", "fire"]


@given(st.lists(st.integers(0, 2000), min_size=1, max_size=30), st.lists(st.integers(0, 2000), min_size=1, max_size=6))
def test_the_default_methods_dtw_is_tslearns(days, standard):
    from tslearn.metrics import dtw

    days, standard = np.array(days, float), np.array(standard, float)
    assert warping_cost(days, standard) == pytest.approx(dtw(days, standard) ** 2)
