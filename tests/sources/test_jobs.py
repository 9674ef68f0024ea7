import json
import logging
import shutil
from pathlib import Path

import duckdb
import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio

import fireproc
from fireproc.errors import InputError
from fireproc.store.tables import read_table
from tests.cluster.cases import make_case
from tests.sources.histories import elsewhere, every, in_april, mine, screen, seen


def counts(folder):
    return json.loads(Path(folder, "run.json").read_text())["counts"]


def write_csv(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    rows.to_csv(path, index=False)


def test_the_registry_opens_in_geopandas_and_duckdb():
    returned = mine(seen(every(5)), seen(in_april(), (28, 112)))
    sources = geopandas.read_parquet("mined/sources.parquet")
    assert sources.crs == "EPSG:4326"
    assert sources.geometry.geom_equals(returned.geometry).all()
    query = "select kind, days, len(sighting_days) from 'mined/sources.parquet' where bbox.ymin > 27.5"
    assert duckdb.sql(query).fetchall() == [("periodic", 65, 65)]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_year_without_data_is_reported_and_is_not_a_year_without_fire(method, caplog):
    caplog.set_level(logging.INFO, "fireproc.summary")
    kiln = seen(in_april([2019, 2020, 2022, 2023]))
    assert list(mine(kiln, years="2019-2023", method=method).kind) == ["periodic"]
    assert "No data for 2021" in caplog.text
    assert list(mine(kiln, elsewhere(), years="2019-2023", method=method).kind) == ["recurring"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"years": "2023-2019"}, "reversed"),
        ({"years": "2010-2012"}, "the input runs from 2019-01-01"),
        ({"bbox": (0, 0, 1, 1)}, "no hotspot is in the region"),
        ({"method": "papr"}, "did you mean 'paper'"),
        ({"mining": {"fixed_month": 6}}, "did you mean 'fixed_months'"),
        ({"mining": {"fixed_months": 13}}, "fixed_months"),
        ({"scenes": "archive"}, "not both"),
        ({"update": "nowhere"}, "does not exist"),
    ],
)
def test_bad_options_name_the_cause(options, words):
    with pytest.raises(InputError, match=words):
        mine(seen(every(5)), **options)


def test_the_commands_run_and_fail_in_one_line(command):
    write_csv("firms/history.csv", seen(every(5)))
    assert "1 fixed" in command("mine", "--years", "2019-2023", "--hotspots", "firms").stdout
    assert "0 fire" in command("screen", "--registry", "fireproc-out", "--hotspots", "firms", "--out", "new").stdout
    for failed in (command("mine", "--years", "2023-2019", "--hotspots", "firms"), command("mine")):
        assert (failed.returncode, failed.stderr.count("\n")) == (2, 1)


def test_mining_newer_data_keeps_ids_and_reports_the_differences():
    steady = seen(every(5), east_km=np.linspace(0, 0.4, len(every(5))))
    closed = seen(every(5, end="2021-10-01"), (28, 112))
    opened = seen(every(5, "2022-06-01"), (29, 112))
    grown = pd.concat([seen(in_april(), (30, 112)), seen(every(5, "2023-01-01"), (30, 112))])
    before = mine(steady, closed, opened, grown, years="2019-2021")
    after = mine(steady, closed, opened, grown, years="2020-2023", update="mined", out="newer")
    assert list(after.source_id[[0, 1, 3]]) == list(before.source_id)
    changes = pd.read_parquet("newer/changes.parquet")
    assert list(changes.change) == ["lapsed", "new", "changed"]
    assert "kind was periodic, now fixed" in changes.detail[2]


def test_serial_cluster_and_resumed_runs_give_equal_tables():
    history = pd.concat([seen(every(5)), seen(in_april(), (28, 112))])
    for year, rows in history.groupby(history.time.dt.year):
        write_csv(f"firms/{year}.csv", rows)
    serial = fireproc.mine(hotspots="firms", out="serial", workers=0)
    pd.testing.assert_frame_equal(fireproc.mine(hotspots="firms", out="cluster", workers=1), serial)
    next(Path("cluster/parts/tables").iterdir()).unlink()
    pd.testing.assert_frame_equal(fireproc.mine(hotspots="firms", out="cluster"), serial)
    assert counts("cluster")["files_read"] == 1


def test_a_growing_folder_is_read_once_and_repeats_count_once():
    mine(seen(every(5)))
    write_csv("inbox/1.csv", seen(["2024-01-01", "2024-01-02"]))
    fireproc.screen(registry="mined", hotspots="inbox", out="inbox/out")
    write_csv("inbox/2.csv", seen(["2024-01-02", "2024-01-03"]))
    assert len(fireproc.screen(registry="mined", hotspots="inbox", out="inbox/out")) == 3
    assert (counts("inbox/out")["files_read"], counts("inbox/out")["repeated_rows"]) == (1, 1)


def test_a_dry_run_writes_nothing():
    write_csv("firms/history.csv", seen(every(5)))
    assert fireproc.mine(hotspots="firms", out="dry", dry_run=True) is None
    assert not Path("dry").exists()


def test_bad_files_are_listed_and_too_many_keep_the_old_registry():
    write_csv("firms/history.csv", seen(every(5)))
    fireproc.mine(hotspots="firms", out="mined")
    registry = Path("mined/sources.parquet").read_bytes()
    Path("firms/cut.csv.gz").write_bytes(b"\x1f\x8b\x08")
    with pytest.raises(InputError, match=r"1 of 2 files.*cut\.csv\.gz"):
        fireproc.mine(hotspots="firms", out="mined")
    assert Path("mined/sources.parquet").read_bytes() == registry
    assert len(fireproc.mine(hotspots="firms", out="mined", max_failed=50)) == 1
    assert pd.read_parquet("mined/rejected.parquet").file[0].endswith("cut.csv.gz")


def test_land_cover_sets_aside_only_known_non_forest():
    classes = np.full((100, 100), 10, "uint8")
    classes[:, 50:] = 40
    grid = {"crs": "EPSG:4326", "transform": rasterio.Affine(0.01, 0, 111.8, 0, -0.01, 27.5), "dtype": "uint8"}
    with rasterio.open("map.tif", "w", width=100, height=100, count=1, **grid) as file:
        file.write(classes, 1)
    options = {"landcover": "map.tif", "legend": "worldcover"}
    assert len(mine(seen(every(5)), seen(every(5), (27, 112.6)), **options)) == 1
    days = len(every(5))
    funnel = {"hotspots": 2 * days, "in_forest": days, "fixed": days, "periodic": 0, "recurring": 0, "fires": 0}
    assert counts("mined")["funnel"] == funnel
    new = seen(["2024-01-01"] * 4, east_km=[0, 10, 60, 500])
    assert list(screen(new, **options).label) == ["fixed", "fire", "non_forest", "fire"]


def test_scenes_are_detected_mined_and_screened_and_stay_marked_as_simulated(caplog):
    caplog.set_level(logging.INFO, "fireproc.summary")
    days = {"start": "2023-01-01", "end": "2023-01-02", "workers": 0}
    fireproc.simulate(bbox=(111, 27, 111.7, 27.7), out="simulated", **days)
    fireproc.mine(scenes="simulated/archive", out="both", **days)
    mined = Path("both/hotspots.parquet").read_bytes()
    fireproc.screen(registry="both", scenes="simulated/archive", out="both", **days | {"end": "2023-01-01"})
    assert Path("both/hotspots.parquet").read_bytes() == mined
    shutil.copytree("both", "copy", ignore=shutil.ignore_patterns("screened-*"))
    caplog.clear()
    assert len(fireproc.screen(registry="both", hotspots="copy")) == len(pd.read_parquet("both/hotspots.parquet"))
    assert "SIMULATED" in caplog.text


def test_korean_steel_works_are_screened_and_the_uljin_wildfire_is_no_source(shared_data):
    (archive,) = (shared_data / "hotspots/viirs-korea").iterdir()
    rows = pd.read_csv(archive)
    rows[(rows.acq_date >= "2023") & (rows.type == 2)].drop(columns="type").to_csv("static.csv", index=False)
    fireproc.mine(hotspots=archive, years="2020-2022", out="mined")
    assert (fireproc.screen(registry="mined", hotspots="static.csv", out="screened").label != "fire").mean() >= 0.98
    scar = rows[rows.acq_date.between("2022-03-04", "2022-03-14") & rows.latitude.between(36.9, 37.25)]
    scar = geopandas.GeoSeries.from_xy(scar.longitude, scar.latitude).cx[129.1:129.5, :]
    assert len(scar) > 500
    assert not fireproc.mine(hotspots=archive, out="mined").intersects(scar.union_all().convex_hull).any()


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("timezone", [None, "Asia/Shanghai"])
def test_scenes_condensed_by_day_give_the_registry_of_their_hotspots(method, timezone, tmp_path):
    case = make_case("mine", tmp_path / "scenes", batches=30, spoilt=0)
    options = {"method": method, "workers": 0} | ({"timezone": timezone} if timezone else {})
    fireproc.mine(scenes=case.inputs, out="scenes-out", **options)
    fireproc.mine(hotspots="scenes-out/hotspots.parquet", out="table-out", **options)
    (condensed, record), (plain, expected) = (
        read_table(f"{out}/sources.parquet") for out in ("scenes-out", "table-out")
    )
    assert condensed["hotspots"].to_numpy().sum() > 2 * condensed["days"].to_numpy().sum() > 0
    assert condensed.to_pylist() == plain.to_pylist()
    assert all(record["summary"][name] == expected["summary"][name] for name in ("funnel", "months"))
