import subprocess
import sys
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

import fireproc
from fireproc.errors import InputError
from tests.sources.histories import PIXEL_KM, elsewhere, every, in_april, mine, screen, seen


@pytest.mark.parametrize("sensor", list(PIXEL_KM))
@pytest.mark.parametrize("hours_a_pixel", [2, 24, 48])
def test_a_wildfire_over_a_kiln_keeps_every_hotspot_and_the_next_day_is_screened(sensor, hours_a_pixel):
    mine(seen(every(3), sensor=sensor))
    # The hardest case: a front one pixel wide, with the kiln's own power.
    steps = np.arange(-6, 7, 1 if sensor == "ahi" else 0.5)
    times = pd.Timestamp("2024-03-01") + pd.to_timedelta((steps + 6) * hours_a_pixel, "h")
    wildfire = seen(times, sensor=sensor, east_km=steps * PIXEL_KM[sensor], hour=0)
    next_day = (times[-1] + pd.Timedelta(hours=7.5)).floor("D") + pd.Timedelta(days=1)
    screened = screen(seen(["2024-02-28"], sensor=sensor), wildfire, seen([next_day], sensor=sensor))
    assert list(screened.label) == ["fixed", *["fire"] * len(wildfire), "fixed"]
    assert screened.reason.str.contains("spreading").any()
    assert screened.event_id.nunique() == 1


def test_a_fire_that_dies_at_the_kiln_does_not_taint_the_next_day():
    mine(seen(every(3)))
    wildfire = seen(["2024-03-01"] * 4, east_km=[-3, -2, -1, 0])
    assert list(screen(wildfire, seen(["2024-03-02"])).label) == ["fire"] * 4 + ["fixed"]


def test_one_stray_hotspot_makes_no_fire_of_the_plant():
    mine(seen(every(3)))
    assert list(screen(seen(["2024-03-01"] * 2, east_km=[0, 1.5])).label) == ["fixed", "fire"]


def test_power_far_above_the_sources_is_a_fire():
    past_wildfire = seen(every(1, "2021-03-01", "2021-03-12"), frp=900, hour=6)
    mine(seen(every(20)), past_wildfire)
    screened = screen(seen(["2024-03-01", "2024-04-01", "2024-05-01"], frp=[25, 200, np.nan]))
    assert list(screened.label) == ["fixed", "fire", "fixed"]
    assert "far more power" in screened.reason[1]


def test_a_source_explains_only_while_it_is_active():
    mine(seen([*in_april(), "2020-10-10"]), seen(every(5, "2021-01-01", "2021-12-31"), (28, 112)), elsewhere())
    screened = screen(
        seen(["2019-06-01", "2021-06-01", "2024-01-01"], (28, 112)), seen(["2024-04-10", "2024-10-10", "2029-04-10"])
    )
    assert list(screened.label) == ["fire", "fixed", "fire", "periodic", "fire", "fire"]
    for row, words in {0: "before it was first seen", 2: "lapsed", 4: "outside the months", 5: "lapsed"}.items():
        assert words in screened.reason[row]
    assert screened.source_id.notna().all()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_known_sites_and_places_never_screened_stay_with_the_registry(method):
    Path("sites.csv").write_text("名称;经度;纬度;radius_km\n砖窑;113,0;27,0;2\n", encoding="gbk")
    reserve = geopandas.GeoSeries([shapely.box(111.9, 26.9, 112.1, 27.1)], crs=4326).to_crs(32649)
    reserve.to_file("reserve.gpkg")
    mine(seen(every(5)), method=method, sites="sites.csv", never_screen="reserve.gpkg")
    sources = mine(seen(every(5)), method=method)
    assert sorted(sources.status) == ["active", "listed"]
    screened = screen(seen(["2024-01-01"]), seen(["2024-02-01", "2024-03-01"], (27, 113), east_km=[1.8, 2.2]))
    assert list(screened.label) == ["fire", "fixed", "fire"]
    assert "never screened" in screened.reason[0]
    assert "砖窑" in screened.reason[1]


def test_lists_can_be_given_to_screen_alone():
    mine(seen(every(5)))
    geopandas.GeoSeries([shapely.box(113, 27, 113.1, 27.1)], crs=4326).to_file("works.geojson")
    Path("never.csv").write_text("lat,lon\n27,112\n")
    new = seen(["2024-01-01"]), seen(["2024-02-01"], (27.05, 113.05))
    assert list(screen(*new, sites="works.geojson", never_screen="never.csv").label) == ["fire", "fixed"]
    Path("never.csv").write_text("lat,lon\n27,112\n127,12\n")
    with pytest.raises(InputError, match="line 3"):
        screen(*new, never_screen="never.csv")


def test_nothing_is_dropped_by_an_empty_registry_or_a_catalogs_years():
    assert mine(elsewhere()).empty
    assert list(screen(seen(["2024-01-01"]), years="2019-2023", bbox=(0, 0, 1, 1)).label) == ["fire"]


def test_a_day_without_hotspots_gives_empty_tables_with_the_same_columns():
    mine(seen(every(5)))
    columns = list(screen(seen(["2024-01-01"])).columns)
    Path("day.csv").write_text("latitude,longitude,acq_date,acq_time\n")
    assert list(fireproc.screen(registry="mined", hotspots="day.csv", out="none").columns) == columns
    assert geopandas.read_parquet("none/events.parquet").empty


def test_screening_a_table_imports_nothing_slow():
    mine(seen(every(5)))
    Path("day.csv").write_text("latitude,longitude,acq_date,acq_time\n27,112,2024-01-01,0500\n")
    script = "import sys, fireproc; fireproc.screen(registry='mined', hotspots='day.csv'); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"distributed", "numba", "rasterio", "satpy", "tslearn", "xarray"} & set(modules)
