import json
import shutil
from pathlib import Path

import geopandas
import h5py
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import shapely
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import fireproc
from fireproc.errors import InputError
from fireproc.pipelines import scene_work
from fireproc.scenes.plugin.ptree_file import PTreeFile

TABLES = ("hotspots.parquet", "scenes.parquet")


def detect(scenes, out="out", **options):
    return fireproc.detect(scenes=scenes, out=out, **{"workers": 0, **options})


def opened(out="out"):
    return json.loads(Path(out, "run.json").read_text())["counts"]["scenes"]["new"]


def assert_same_output(one, other):
    for name in TABLES:
        assert pq.read_table(Path(one, name)).equals(pq.read_table(Path(other, name)))
    xr.testing.assert_equal(*(xr.load_dataset(Path(out, "coverage.nc")) for out in (one, other)))


@pytest.fixture(scope="module")
def serial(simulated, tmp_path_factory):
    out = tmp_path_factory.mktemp("serial")
    assert len(detect(simulated, out)) > 20
    return out


def test_a_cluster_gives_the_serial_tables(simulated, serial, command):
    done = command("detect", "--scenes", simulated, "--out", "out", "--workers", 2)
    assert "SIMULATED" in done.stdout, done.stderr
    assert_same_output("out", serial)


@settings(max_examples=6)
@given(lost=st.sets(st.integers(0, 3)))
def test_a_resumed_run_gives_the_serial_tables_and_reads_only_what_was_lost(simulated, serial, tmp_path_factory, lost):
    out = shutil.copytree(serial, tmp_path_factory.mktemp("resumed") / "out")
    parts = sorted((out / "parts/detect").iterdir())
    for day in lost:
        parts[day].unlink()
    detect(simulated, out)
    assert_same_output(out, serial)
    assert opened(out) == sum(len(list(simulated.glob(f"202212/{11 + day}/*"))) for day in lost)


def test_a_part_with_one_wrong_bit_is_made_again(simulated, serial):
    part = max((shutil.copytree(serial, Path("out")) / "parts/detect").iterdir(), key=lambda path: path.stat().st_size)
    content = bytearray(part.read_bytes())
    content[len(content) // 3] ^= 1
    part.write_bytes(content)
    detect(simulated)
    assert part.read_bytes() == (serial / "parts/detect" / part.name).read_bytes()


def test_a_replaced_file_redoes_its_day_and_a_new_threshold_everything(archive):
    before = detect(archive)
    next(archive.glob("202212/12/*")).touch()
    detect(archive)
    assert opened() == len(list(archive.glob("202212/12/*")))
    assert len(detect(archive, detection={"day_floor": 0.5})) < len(before)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_region_and_strips_change_no_hotspot(shared_data, monkeypatch, method):
    scene, box = shared_data / "scenes/goes17-kincade", (-122.7, 38.6, -115, 41)
    whole = detect(scene, "whole", method=method, band="red=C01").cx[box[0] : box[2], box[1] : box[3]]
    monkeypatch.setattr(scene_work, "_STRIP_PIXELS", 1)
    part = detect(scene, "part", method=method, band="red=C01", bbox=box)
    assert len(part) >= 3
    pd.testing.assert_frame_equal(part, whole.reset_index(drop=True), rtol=1e-4)


def test_a_polygon_keeps_only_its_own_hotspots_and_coverage(simulated, serial):
    triangle = shapely.Polygon([(110.99, 26.99), (112.22, 26.99), (110.99, 28.22)])
    geopandas.GeoSeries([triangle], crs=4326).to_crs(32649).to_file("region.gpkg")
    whole, part = geopandas.read_parquet(serial / TABLES[0]), detect(simulated, region="region.gpkg")
    assert 0 < len(part) == whole.intersects(triangle).sum() < len(whole)
    looks = xr.load_dataset("out/coverage.nc").clear_looks
    assert looks.sel(latitude=28.0, longitude=112.0).item() == 0 < looks.sel(latitude=27.2, longitude=111.2).item()


def test_coverage_adds_up_to_the_scenes_clear_fractions(serial):
    looks = xr.load_dataset(serial / "coverage.nc").clear_looks
    assert looks.time.dt.strftime("%Y-%m-%d").values.tolist() == ["2022-12-01"]
    assert float(looks.mean()) == pytest.approx(pd.read_parquet(serial / TABLES[1]).clear_fraction.sum(), rel=1e-5)


def test_bad_files_are_listed_with_their_reasons(archive):
    files = sorted(archive.rglob("*.nc"))
    files[0].write_bytes(b"")
    files[1].write_bytes(files[1].read_bytes()[:20_000])
    files[2].write_text("<html>Please log in</html>")
    with h5py.File(files[3], "r+") as file:
        del file["tbb_14"]
    with h5py.File(files[4], "r+") as file:
        file["tbb_07"][:] = -32768
    with h5py.File(files[5]) as file:
        middle = file["tbb_07"].id.get_chunk_info(0).byte_offset + 500
    files[5].write_bytes((content := files[5].read_bytes())[:middle] + bytes(200) + content[middle + 200 :])
    files[6].unlink()
    with pytest.raises(InputError, match=r"6 of \d+ scenes could not be read.*--max-failed"):
        detect(archive)
    assert len(detect(archive, max_failed=50))
    assert opened() == 0
    scenes = pd.read_parquet("out/scenes.parquet")
    reasons = scenes.reason[scenes.status == "unreadable"]
    for reason, words in zip(
        reasons, ["empty", "cut short", "not a NetCDF", "tbb_14", "no measurement", "spoilt"], strict=True
    ):
        assert words in reason
    assert (scenes.status == "missing").sum() == 20 - len(files) + 1


def test_a_gap_in_a_solar_band_hides_no_strong_fire(archive):
    with h5py.File(path := min(archive.rglob("*.nc")), "r+") as file:
        file["albedo_03"][28:33] = -32768
        file["tbb_07"][30, 30] = 9000
    assert detect(path).query("latitude == 27.6 and longitude == 111.6").bt07.item() == pytest.approx(363.15)


def test_solar_bands_are_not_read_at_night_or_under_cold_cloud(archive, monkeypatch):
    night, overcast = sorted(archive.rglob("*.nc"))[:2]
    night = night.rename(night.with_name(night.name.replace("_0100_", "_1600_")))
    with h5py.File(overcast, "r+") as file:
        file["tbb_07"][:] = file["tbb_15"][:] = -3000
    read, counts = [], PTreeFile.counts
    monkeypatch.setattr(PTreeFile, "counts", lambda file, name, *rest: read.append(name) or counts(file, name, *rest))
    detect([night, overcast])
    assert read == 2 * ["tbb_07", "tbb_14", "tbb_15"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--bbox", 10, 40, 12, 42], "off the scene's grid"),
        (["--years", "2023-2019"], "reversed"),
        (["--years", "2019"], "run from 2022-12-11"),
        (["--band", "rde=C01"], "did you mean 'red'"),
        (["--catalog", "misspelt.toml"], "did you mean 'region'"),
    ],
)
def test_bad_usage_gets_one_line(simulated, command, flags, words):
    Path("misspelt.toml").write_text('regoin = "x"')
    done = command("detect", "--scenes", simulated, "--workers", 0, *flags)
    assert done.returncode == 2
    assert words in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_years_with_no_data_are_named(simulated, caplog):
    caplog.set_level("INFO", "fireproc.summary")
    detect(simulated, years="2021-2023")
    assert "No data at all for 2021, 2023" in caplog.text


def test_a_dry_run_writes_nothing(simulated, caplog):
    caplog.set_level("INFO", "fireproc.summary")
    assert detect(simulated, dry_run=True) is None
    assert f"To read: {len(list(simulated.rglob('*.nc')))} scenes in 4 batches" in caplog.text
    assert not Path("out").exists()


def test_real_scenes_of_every_kind_run_together(shared_data):
    folders = ("goes17-kincade", "goes17-night", "himawari9-japan", "ptree-layout")
    hotspots = detect([shared_data / "scenes" / folder for folder in folders])
    scenes = pd.read_parquet("out/scenes.parquet").query("status != 'missing'")
    assert scenes.status.tolist() == ["ok"] * 4
    assert scenes.reason.fillna("").str.contains("stands in for red").tolist() == [True, False, False, True]
    assert np.isclose(hotspots.bt07.max(), 399.44)


def test_the_papers_method_takes_no_stand_in(shared_data):
    with pytest.raises(InputError, match=r"lacks band C02.*--band red=C01"):
        detect(shared_data / "scenes/goes17-kincade", method="paper")
