import bz2
import shutil
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
import satpy
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from fireproc.grid import Region
from fireproc.scenes.bands import KELVIN
from fireproc.scenes.ground import ground_for, sun_direction
from fireproc.scenes.land import LandMask
from fireproc.scenes.plugin.chunks import read_window
from fireproc.scenes.raster import Raster, window_for
from tests.real_scenes import load

STORAGE = st.sampled_from(
    [
        {},
        {"compression": "gzip"},
        {"shuffle": True},
        {"compression": "gzip", "shuffle": True},
        {"compression": "gzip", "fletcher32": True},
        {"compression": "lzf"},
    ]
)
SPANS = st.lists(st.integers(0, 70), min_size=2, max_size=2, unique=True).map(lambda ends: slice(*sorted(ends)))
CHUNKS = st.none() | st.tuples(st.integers(3, 70), st.integers(3, 70))


@given(STORAGE, CHUNKS, st.sampled_from(["<i2", ">i2", "<f4", "u1"]), SPANS, SPANS, st.integers(1, 70))
def test_a_window_reads_as_hdf5_reads_it(tmp_path, storage, chunks, dtype, rows, columns, written):
    path = tmp_path / "image.h5"
    with h5py.File(path, "w") as file:
        image = file.create_dataset("image", (70, 70), dtype, chunks=chunks, fillvalue=7, **storage)
        image[:written] = (
            np.random.default_rng(0).integers(0, 3000, (written, 70)) * (np.arange(written) % 9 < 4)[:, None]
        )
    content = path.read_bytes()
    with h5py.File(path) as file:
        found = read_window(file["image"], (rows, columns), lambda start, end: content[start:end])
        np.testing.assert_array_equal(found, file["image"][rows, columns])


def test_a_plain_satpy_scene_reads_ptree(simulated):
    path = min(simulated.rglob("NC_H09*.nc"))
    scene = satpy.Scene([str(path)], reader="jaxa_ptree_nc")
    assert set(scene.available_dataset_names()) == {"B03", "B04", "B07", "B14", "B15"}
    scene.load(["B03", 3.9])
    crop = scene.crop(ll_bbox=(111.205, 27.205, 111.595, 27.595))
    with xr.open_dataset(path) as dataset:
        np.testing.assert_allclose(scene["B03"], 100 * dataset.albedo_03, atol=1e-3)
        longitude, latitude = crop["B07"].attrs["area"].get_lonlats()
        expected = dataset.tbb_07.sel(latitude=latitude[:, 0], longitude=longitude[0], method="nearest", tolerance=1e-4)
        np.testing.assert_allclose(crop["B07"], expected, atol=1e-3)
    assert scene["B07"].attrs["platform_name"] == "Himawari-9"
    assert scene.start_time == datetime(2022, 12, 13, 5)


@pytest.mark.parametrize("change", ["floats", "south first", "time axis"])
def test_a_file_saved_again_by_xarray_reads_the_same(simulated, tmp_path, change):
    path = min(simulated.rglob("*.nc"))
    with xr.open_dataset(path) as dataset:
        dataset = dataset.drop_vars("start_time")
        changed = {
            "floats": dataset.drop_encoding(),
            "south first": dataset.isel(latitude=slice(None, None, -1)),
            "time axis": dataset.expand_dims("time"),
        }[change]
        changed.to_netcdf(tmp_path / path.name)
    (_, raster, bands), (_, other_raster, others) = load(path), load(tmp_path / path.name)
    flip = slice(None, None, -1 if change == "south first" else 1)
    np.testing.assert_array_equal(bands["bt07"], others["bt07"][flip])
    assert raster.extent() == other_raster.extent()


@pytest.mark.parametrize(
    ("folder", "reader", "names", "box"),
    [
        ("himawari9-japan", "ahi_hsd", ("B07", "B02"), (130, 33, 134, 36)),
        ("goes17-kincade", "abi_l1b", ("C07", "C01"), (-123.5, 38, -121, 39.5)),
    ],
)
def test_a_region_of_a_real_scene_equals_stock_satpy(shared_data, folder, reader, names, box):
    files = [str(path) for name in names for path in (shared_data / "scenes" / folder).glob(f"*{name}_*")]
    stock = satpy.Scene(files, reader=reader)
    stock.load(names)
    area = stock[names[0]].attrs["area"]
    window, _ = window_for(Raster.from_area(area), Region.from_box(box))
    _, raster, bands = load(shared_data / "scenes" / folder, ("bt07", "red"), Region.from_box(box))
    np.testing.assert_allclose(bands["bt07"], stock[names[0]][window], atol=0.006)
    np.testing.assert_allclose(bands["red"], stock[names[1]].coarsen(x=2, y=2).mean()[window] / 100, atol=6e-5)
    longitude, latitude = area[window].get_lonlats()
    np.testing.assert_allclose(raster.locate(*np.indices(raster.shape)), (latitude, longitude), atol=1e-4)


def test_hsd_segments_join_up_compressed_or_not(shared_data, tmp_path):
    whole = next((shared_data / "scenes/himawari9-japan").glob("*_B07_*"))
    content = bz2.decompress(whole.read_bytes())
    header, pixels = bytearray(content[: -2 * 1200 * 1500]), content[-2 * 1200 * 1500 :]
    header[289:291] = (300).to_bytes(2, "little")
    for index in (1, 2):  # of four; the others are not there
        part = bytes(header) + pixels[index * len(pixels) // 4 :][: len(pixels) // 4]
        name = f"HS_H09_20230815_0430_B07_JP02_R20_S{index + 1:02}04.DAT"
        (tmp_path / (name + ".bz2" * (index - 1))).write_bytes(bz2.compress(part, 1) if index == 2 else part)
    region = Region.from_box((130, 31, 134, 36))
    (_, raster, bands), (_, joined_raster, joined) = load(whole, ["bt07"], region), load(tmp_path, ["bt07"], region)
    np.testing.assert_array_equal(joined["bt07"], bands["bt07"])
    assert joined_raster.extent() == pytest.approx(raster.extent())


def test_the_land_mask_knows_land_from_sea():
    latitude, longitude = np.array([[28.2, 112.9], [30, 125], [-25, 133], [21, 200], [19.6, 204.5], [np.nan] * 2]).T
    assert LandMask(-30, 35).is_land(latitude, longitude).tolist() == [True, False, True, False, True, False]


def test_the_sun_is_where_pyorbital_puts_it():
    from pyorbital.astronomy import cos_zen

    raster, time = Raster("", 80, 60, 1, -1, 121, 121), datetime(2021, 3, 9, 7, 20, tzinfo=UTC)
    latitude, longitude = raster.locate(*np.indices(raster.shape))
    found = ground_for(raster, None, 80).cos_sun(sun_direction(time), slice(None))
    np.testing.assert_allclose(found, cos_zen(time.replace(tzinfo=None), longitude, latitude), atol=1e-4)


def test_glint_is_under_the_satellite_at_noon_of_the_equinox_and_the_limb_is_left_out():
    raster = Raster("", 80, 60, 0.1, -0.1, 1201, 1201)
    ground, sun = ground_for(raster, None, 80), sun_direction(datetime(2021, 3, 20, 2, 45, tzinfo=UTC))
    below, far = ground.glint_angle(sun, np.array([600, 300]), np.array([607, 607]))
    assert below < 1
    assert far == pytest.approx(65, abs=1)
    assert not ground.land[0, 0]
    assert ground_for(raster, None, 90).land[0, 0]


def test_the_fine_grid_is_preferred_and_a_spoilt_one_gives_way(simulated, tmp_path):
    fine = shutil.copy(min(simulated.rglob("*.nc")), tmp_path)
    coarse = shutil.copy(fine, str(fine).replace("06001", "02401"))
    with h5py.File(coarse, "r+") as file:
        file["tbb_07"][:] = KELVIN.pack(np.float32(300))
    assert np.ptp(load(tmp_path)[2]["bt07"]) > 0
    (tmp_path / fine).write_bytes(b"")
    assert np.ptp(load(tmp_path)[2]["bt07"]) == 0
