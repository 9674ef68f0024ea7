import json
import shutil
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import rasterio
from rasterio.windows import Window

from fireproc.errors import InputError
from fireproc.landcover.finding import find_images, is_image_file
from fireproc.landcover.radiometry import Radiometry
from fireproc.landcover.reading import TileReader
from fireproc.landcover.tiles import prepare_tile
from fireproc.simulation.sentinel2 import BANDS
from fireproc.store.listing import list_files


def read(location, bands):
    (image,) = find_images(list_files(location, is_image_file))
    tile = prepare_tile(image, bands, Radiometry())
    with closing(TileReader(tile)) as reader:
        return reader.read(Window(0, 0, tile.grid.width, tile.grid.height))


@pytest.mark.parametrize("level", ["L1C", "L2A"])
def test_the_same_ground_before_and_after_baseline_4_gives_the_same_map(scene, write_safe, mapped, level):
    assert np.array_equal(mapped(write_safe("old.SAFE", level)), scene.map)
    assert np.array_equal(mapped(write_safe("new.SAFE", level, offset=-1000)), scene.map)


@pytest.mark.parametrize(("baseline", "offset"), [("N0214", 0), ("N0301", 0), ("N0400", -1000), ("N0509", -1000)])
def test_the_offset_in_real_product_metadata(shared_data, scene, write_safe, baseline, offset):
    xml = next((shared_data / "sentinel2" / "safe-metadata").glob(f"*{baseline}*/MTD*.xml"))
    product = write_safe("x.SAFE", xml.name[7:10], offset, xml=xml.read_text(), suffix=".tif")
    assert np.array_equal(read(product, BANDS)[0], scene.bands)


@pytest.mark.parametrize("top_folder", [True, False])
def test_zips(scene, write_safe, mapped, top_folder):
    write_safe("products/x.SAFE", offset=-1000)
    assert np.array_equal(
        mapped(shutil.make_archive("x", "zip", "products" if top_folder else "products/x.SAFE")), scene.map
    )


@pytest.mark.parametrize(("tile", "cloudy"), [("T56JMM", False), ("T48LWP", True)])
def test_real_zipped_products(shared_data, tile, cloudy):
    archive = next((shared_data / "sentinel2" / "safe").glob(f"*{tile}*"))
    with zipfile.ZipFile(archive) as file:
        member = next(name for name in file.namelist() if name.endswith("_B04.jp2"))
    with rasterio.open(f"/vsizip/{archive}/{member}") as file:
        stored = file.read(1)
    (red,), clear = read(archive, ["B04"])
    assert np.array_equal(red[clear], stored[clear])
    assert not clear[stored == 0].any()
    assert clear.any()
    assert (~clear & (stored > 0)).any() == cloudy


def test_real_earth_search_item_has_its_offset_removed_only_once(shared_data):
    folder = shared_data / "sentinel2" / "earth-search"
    bands, clear = read(folder, ["B04", "B08"])
    with rasterio.open(folder / "B04.tif") as file:
        assert np.array_equal(bands[0][clear], file.read(1)[clear])
    assert clear.mean() > 0.99


@pytest.mark.parametrize(
    ("properties", "asset"),
    [
        ({"s2:processing_baseline": "04.00"}, {}),
        ({"earthsearch:boa_offset_applied": False}, {"raster:bands": [{"scale": 0.0001, "offset": -0.1}]}),
        ({}, {"raster:scale": 0.0001, "raster:offset": -0.1}),
    ],
)
def test_stac_items_that_leave_the_offset_in(scene, write_raster, properties, asset):
    write_raster("item/red.tif", scene.bands[2] + 1000)
    item = {"type": "Feature", "stac_version": "1.0.0", "id": "x", "properties": properties}
    Path("item/x.json").write_text(json.dumps(item | {"assets": {"B04": {"href": "./red.tif", **asset}}}))
    assert np.array_equal(read("item", ["B04"])[0][0], scene.bands[2])


def test_band_files_and_stacks_as_people_save_them(scene, write_raster, mapped):
    for band, name in zip(scene.bands, BANDS, strict=True):
        write_raster(f"files/2023-08-18_L2A_{name.replace('B0', 'b')}_(Raw).TIFF", band, driver="GTiff")
    write_raster("files/dem.tif", scene.bands[0])
    write_raster("files/x_TCI.tif", scene.bands[:3])
    assert np.array_equal(mapped("files"), scene.map)
    fractions = (scene.bands[::-1] / 10000).astype(np.float32)
    assert np.array_equal(mapped(write_raster("site_B2.tif", fractions, names=BANDS[::-1])), scene.map)
    with pytest.raises(InputError, match="have no names: list them in order with --band-order"):
        mapped(write_raster("unnamed.tif", scene.bands))
    assert np.array_equal(mapped("unnamed.tif", band_order=",".join(BANDS)), scene.map)


def test_an_undeclared_offset_or_scale_stops_the_job_until_it_is_given(scene, write_raster, mapped):
    write_raster("raised.tif", scene.bands + 1000, names=BANDS)
    write_raster("bytes.tif", (scene.bands // 40 + 1).astype(np.uint8), names=BANDS)
    write_raster("larger.tif", scene.bands * 8, names=BANDS)
    for images, options, message in [
        ("raised.tif", {}, "give --offset -1000"),
        (scene.stack, {"offset": -1000}, "give --offset 0"),
        ("bytes.tif", {}, "give the --scale"),
        ("larger.tif", {}, "--scale|--offset"),
        ("larger.tif", {"offset": 0}, "--scale"),
    ]:
        with pytest.raises(InputError, match=message):
            mapped(images, **options)
    assert not Path("out/landcover.tif").exists()
    assert np.array_equal(mapped("raised.tif", offset=-1000), scene.map)
    assert np.array_equal(mapped("larger.tif", scale=0.0001 / 8), scene.map)


def test_the_training_range_catches_what_the_pixels_alone_do_not():
    forest, trained = {"B04": np.arange(200, 400)}, {"B04": (1200.0, 3000.0)}
    assert Radiometry().settle("x", forest, None) == (0.0001, 0)
    with pytest.raises(InputError, match=r"outside the model's training range .* wrong --offset"):
        Radiometry(offset=0).settle("x", forest, trained)


def test_the_real_stack_with_its_offset_left_in_is_stopped(shared_data):
    with pytest.raises(InputError, match="--offset -1000"):
        read(shared_data / "sentinel2" / "amazon", BANDS)


def test_gaps_saturation_and_each_kind_of_cloud_mask(scene, write_safe, write_raster):
    bands, hidden = scene.bands.copy(), np.zeros(scene.classes.shape, bool)
    bands[0, 5, 5], bands[6, 6, 6] = 0, 65535
    bands[:, 100:150, 100:150] = bands[:, 160:170, 20:80] = 6000  # a cloud and a roof
    hidden[5, 5] = hidden[6, 6] = hidden[60:66, 12:18] = True
    scl = np.full(hidden.shape, 4, np.uint8)
    scl[60:62, 12:18], scl[62:64, 12:18], scl[64:66, 12:18] = 3, 9, 10
    assert np.array_equal(read(write_safe("a.SAFE", bands=bands, scl=scl), BANDS)[1], ~hidden)

    flags = np.zeros((3, 32, 32), np.uint8)
    flags[1, 10, 2] = hidden[100:150, 100:150] = 1
    product = write_safe("b.SAFE", "L1C", bands=bands)
    coarse = scene.transform @ rasterio.Affine.scale(6)
    write_raster(product / "GRANULE/L1C_T49RGK/QI_DATA/MSK_CLASSI_B00.jp2", flags, transform=coarse)
    assert np.array_equal(read(product, BANDS)[1], ~hidden)


def test_an_overcast_date_without_metadata_is_not_taken_for_a_wrong_offset(scene, write_raster, mapped):
    overcast = np.full((11, *scene.classes.shape), 7000, np.uint16)
    overcast[10] = 9
    assert np.array_equal(mapped([write_raster("x.tif", overcast, names=[*BANDS, "SCL"]), scene.stack]), scene.map)


def test_a_long_image_is_checked_in_strips(scene, write_raster):
    with pytest.raises(InputError, match="--offset -1000"):
        read(write_raster("B04.tif", np.tile(scene.bands[2], (22, 1)) + 1000), ["B04"])
