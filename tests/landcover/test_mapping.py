import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import rasterio
from rasterio.vrt import WarpedVRT

import fireproc
from fireproc.errors import InputError
from fireproc.landcover import mapping
from fireproc.landcover.shares import LandCover
from fireproc.simulation.sentinel2 import BANDS, write_sentinel2


@pytest.fixture
def small_windows(monkeypatch):
    monkeypatch.setattr(mapping, "WINDOW", 37)


def batches_run():
    return json.loads(Path("out/run.json").read_text())["maps"][-1]["run"]


def degrees(scene, column, row):
    return pyproj.Transformer.from_crs(scene.crs, "EPSG:4326", always_xy=True).transform(
        *scene.transform @ (column, row)
    )


def test_the_map_is_a_coloured_cog_of_the_ground(scene):
    assert np.mean(scene.map == scene.classes) > 0.95
    with rasterio.open(scene.out / "landcover.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (scene.crs, scene.transform, 0)
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert len({file.colormap(1)[code] for code in range(7)}) == 7


def test_windows_leave_no_seams_even_through_a_cloud(scene, write_raster, mapped, monkeypatch):
    bands = scene.bands.copy()
    bands[:, 70:120, 40:100] = 6000
    whole = mapped(write_raster("cloudy.tif", bands, names=BANDS))
    monkeypatch.setattr(mapping, "WINDOW", 37)
    assert np.array_equal(mapped("cloudy.tif"), whole)
    assert np.count_nonzero(whole == 0) == 50 * 60


def test_a_cluster_gives_the_same_map(scene, mapped, small_windows):
    assert np.array_equal(mapped(scene.stack, workers=1), scene.map)
    assert batches_run() > 1


def test_only_missing_or_changed_work_is_redone(scene, write_raster, mapped, small_windows):
    mapped(write_raster("x.tif", scene.bands, names=BANDS))
    first, second, *others = Path("out/parts/classify").iterdir()
    first.unlink()
    second.write_bytes(b"spoilt")
    assert np.array_equal(mapped("x.tif"), scene.map)
    assert batches_run() == 1
    assert not np.array_equal(mapped(write_raster("x.tif", scene.bands[:, ::-1], names=BANDS)), scene.map)
    assert batches_run() == len(others) + 2


def test_clouds_in_the_best_date_are_filled_from_another(scene, write_safe, mapped):
    scl = np.full(scene.classes.shape, 4, np.uint8)
    scl[:32, :32] = scl[:32, 64:96] = 9
    write_safe("images/b.SAFE", scl=scl, clouds=5)
    scl[:32, :32] = 4
    water = np.tile(scene.bands[:, 160:, :32], (1, 6, 6))
    write_safe("images/a.SAFE", bands=water, scl=scl, clouds=40, offset=-1000)
    found = mapped("images")
    assert np.mean(found[:32, :32] == 6) > 0.95
    assert not found[:32, 64:96].any()
    assert np.array_equal(found[48:], scene.map[48:])


def test_overlapping_tiles_in_two_utm_zones_make_one_map(scene, write_raster, mapped, small_windows):
    write_raster("images/a.tif", scene.bands[:, :, :110], names=BANDS)
    with rasterio.open(scene.stack) as file, WarpedVRT(file, crs="EPSG:32650") as warped:
        east = warped.transform @ rasterio.Affine.translation(90, 0)
        write_raster("images/b.tif", warped.read()[:, :, 90:], warped.crs, east, names=BANDS)
    mapped("images")
    with rasterio.open("out/landcover.tif") as file:
        found = file.read(1, window=file.window(795_000, 2_998_080, 796_920, 3_000_000))
        assert file.crs == scene.crs
    assert found[2:-2, 2:-2].all()
    assert np.mean(found == scene.classes) > 0.92


def test_only_the_ground_under_hotspots_or_in_a_box(scene, mapped):
    longitude, latitude = degrees(scene, np.array([16, 150]), np.array([16, 100]))
    table = {"latitude": [*latitude, 50], "longitude": [*longitude, 10], "time": "2023-08-18T04:00Z"}
    pd.DataFrame(table).to_csv("hotspots.csv", index=False)
    found = mapped(scene.stack, hotspots="hotspots.csv", pixel_km=0.2)
    assert 800 < np.count_nonzero(found) < 1100
    assert np.array_equal(found[found > 0], scene.map[found > 0])
    ground = LandCover.from_options("out/landcover.tif").under(latitude, longitude, 0.2)
    assert ground["unknown_share"].to_pylist() == [0, 0]
    assert mapped(scene.stack, bbox=(*degrees(scene, 20, 80), *degrees(scene, 60, 30))).size < 3000
    with pytest.raises(InputError, match="no image reaches the region"):
        mapped(scene.stack, bbox=(110, 25, 111, 26))


@pytest.mark.parametrize("fault", ["zip", "pixels", "band", "crs", "xml"])
def test_one_bad_image_is_named_and_does_not_lose_the_others(scene, write_safe, write_raster, mapped, fault, caplog):
    write_safe("images/good.SAFE", clouds=50, suffix=".tif")
    bad = write_safe("images/bad.SAFE", suffix=".tif", xml="<cut" if fault == "xml" else None)
    band = next(bad.rglob("*B11*"))
    if fault == "zip":
        Path("images/bad.zip").write_bytes(Path(shutil.make_archive("whole", "zip", bad)).read_bytes()[:9000])
        shutil.rmtree(bad)
    elif fault == "pixels":
        band.write_bytes(band.read_bytes()[:9000])
    elif fault == "band":
        band.unlink()
    elif fault == "crs":
        write_raster(band, scene.bands[8], crs=None)
    with pytest.raises(InputError, match=r"1 of 2 images could not be read.*images/bad\."):
        mapped("images")
    with rasterio.open("out/landcover.tif") as file:
        assert np.array_equal(file.read(1), scene.map)
    (reason,) = pd.read_parquet("out/images.parquet").reason.dropna()
    assert {"zip": "bad.zip", "xml": "MTD_MSIL2A.xml", "crs": "coordinate system"}.get(fault, "B11") in reason
    assert np.array_equal(mapped("images", max_failed=50), scene.map)


def test_images_that_the_model_does_not_fit_are_refused(scene, write_raster, write_safe, mapped):
    with pytest.raises(InputError, match="lacks B11, B12, which the model needs"):
        mapped(write_raster("few.tif", scene.bands[:8], names=BANDS[:8]))
    coarse = scene.transform @ rasterio.Affine.scale(6)
    with pytest.raises(InputError, match=r"pixels of 60 m .* --no-texture"):
        mapped(write_raster("coarse.tif", scene.bands, names=BANDS, transform=coarse))
    mapped(write_safe("a.SAFE"), model=None, labels=scene.labels_file, label_column="class", texture=False)
    with pytest.raises(InputError, match="is L1C and the model was trained on L2A"):
        mapped(write_safe("b.SAFE", "L1C"), model="out/model.safetensors")


def test_a_dry_run_writes_nothing(scene, caplog):
    caplog.set_level("INFO", "fireproc.summary")
    for source in ({"model": scene.model}, {"labels": scene.labels_file, "label_column": "class"}):
        assert fireproc.classify(images=scene.stack, out="out", dry_run=True, **source) is None
    assert caplog.text.count("Would make a 192 × 192 map") == 2
    assert not Path("out").exists()


def test_the_command_maps_a_simulated_image_and_says_so(scene, command):
    write_sentinel2("simulated", scene.classes[:96, :96], (111, 27, 111.2, 27.2), seed=3)
    done = command(
        "classify", "--images", "simulated/images", "--labels", "simulated/labels.geojson", "--label-column", "class",
        "--workers", 0,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert "The data is simulated" in done.stdout
    assert LandCover.from_options("fireproc-out").simulated
    with rasterio.open("fireproc-out/landcover.tif") as file:
        assert np.mean(file.read(1) == scene.classes[:96, :96]) > 0.97
