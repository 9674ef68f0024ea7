from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fireproc
from fireproc.errors import InputError

BOX = (111.2, 27.2, 112, 28)


def subset(scenes, **options):
    return fireproc.subset(scenes=scenes, **{"bbox": BOX, "out": "kept", "workers": 0, **options})


def test_a_cube_grows_either_way_and_gives_the_archives_hotspots(simulated):
    for first, last in ((12, 13), (13, 14), (11, 11)):
        cube = subset(simulated, start=f"2022-12-{first}", end=f"2022-12-{last}")
    assert cube.sizes["time"] == len(list(simulated.rglob("*.nc")))
    with xr.open_dataset(path := min(simulated.rglob("*.nc"))) as original:
        stored = xr.open_zarr("kept/cube.zarr").bt07.sortby("time")[0]
        np.testing.assert_allclose(stored, original.tbb_07.reindex_like(stored, method="nearest"), atol=1e-3)
    assert f"{pd.Timestamp(stored.time.item()):%Y%m%d_%H%M}" in path.name
    direct = fireproc.detect(scenes=simulated, bbox=BOX, out="direct", workers=0)
    assert len(direct) > 10
    for name in ("kept", "kept/cube.zarr"):
        pd.testing.assert_frame_equal(fireproc.detect(scenes=name, out="again", workers=0), direct)


def test_a_bad_file_stays_unreadable_in_the_cube_until_it_is_mended(archive):
    content = (path := min(archive.rglob("*.nc"))).read_bytes()
    path.write_bytes(content[:999])
    assert subset(archive).status.values[0] == "unreadable"
    fireproc.detect(scenes="kept", out="out", workers=0)
    assert pd.read_parquet("out/scenes.parquet").reason[0] == "the file is cut short"
    path.write_bytes(content)
    assert set(subset(archive).status.values) == {"ok"}
    fireproc.detect(scenes="kept", out="out", workers=0)
    assert pd.read_parquet("out/scenes.parquet").status[0] == "ok"


def test_a_lost_chunk_is_not_taken_for_no_fire(simulated):
    subset(simulated)
    Path("kept/cube.zarr/bt07/0.0.0").unlink()
    fireproc.detect(scenes="kept", out="out", workers=0)
    assert pd.read_parquet("out/scenes.parquet").status[0] == "unreadable"


def test_another_region_is_refused(simulated):
    subset(simulated, out="named.zarr")
    assert xr.open_zarr("named.zarr").bt14.notnull().all()
    with pytest.raises(InputError, match="another region"):
        subset(simulated, out="named.zarr", bbox=(111.3, 27.2, 112, 28))


def test_a_geostationary_scene_keeps_its_places(shared_data):
    options = {"bbox": (-123.5, 38, -121, 39.5), "workers": 0}
    cube = fireproc.subset(scenes=shared_data / "scenes/goes17-kincade", out="kept", **options)
    hottest = cube.bt07[0].isel(cube.bt07[0].argmax(...))
    assert (hottest.latitude.item(), hottest.longitude.item()) == pytest.approx((38.7124, -122.6929), abs=1e-3)
    direct = fireproc.detect(scenes=shared_data / "scenes/goes17-kincade", out="direct", **options)
    pd.testing.assert_frame_equal(fireproc.detect(scenes="kept", out="again", workers=0), direct)
