import numpy as np
import pyarrow.parquet as pq
import pyproj
import rasterio

import fireproc
from fireproc.landcover.shares import LandCover
from fireproc.simulation.sentinel2 import BANDS


def ground(path, column, row, legend=None):
    """The verdict on a small hotspot at a pixel of the map."""
    with rasterio.open(path) as file:
        x, y = pyproj.Transformer.from_crs(file.crs, 4326, always_xy=True).transform(*file.xy(row, column))
    return LandCover.from_options(path, legend).under(np.array([y]), np.array([x]), 0.1)["ground"][0].as_py()


def doubted():
    return pq.read_table("out/images.parquet")["doubted"].to_pylist()


def test_only_the_ground_of_an_image_from_another_season_is_doubted(scene, mapped, write_raster):
    withered = scene.bands * np.where(np.isin(BANDS, ["B06", "B07", "B08", "B8A"]), 0.55, 1.25)[:, None, None]
    beside = scene.transform @ rasterio.Affine.translation(1100, 0)
    write_raster("images/a.tif", scene.bands, names=BANDS)
    write_raster("images/b.tif", withered.astype(np.uint16), transform=beside, names=BANDS)
    codes = mapped("images", scale=0.0001, offset=0)
    assert doubted() == [False, True]
    assert scene.classes[16, 48] != 1 != codes[16, 1148]
    assert ground("out/landcover.tif", 48, 16) == "non_forest"
    assert ground("out/landcover.tif", 1148, 16) == "unknown"
    assert ground("out/landcover.tif", 1148, 16, legend="fireproc") == "non_forest"


def test_familiar_ground_without_forest_is_trusted(scene, mapped, write_raster):
    labelled = scene.bands[:, 32:41, :9]  # grassland
    assert (mapped(write_raster("field.tif", np.tile(labelled, (1, 9, 9)), names=BANDS), offset=0) != 1).all()
    assert doubted() == [False]


def test_a_german_model_sets_no_fire_aside_in_romania_and_a_local_one_does(shared_data):
    germany, deva = shared_data / "sentinel2/germany/pixels.csv.gz", shared_data / "sentinel2/deva"
    options = {"images": deva, "out": "out", "workers": 0}
    local = fireproc.classify(labels=deva / "train_polys.shp", label_column="class", **options).values
    assert doubted() == [False]
    moved = fireproc.classify(labels=germany, label_column="Label", group_column=["Region", "ID"], **options).values
    assert doubted() == [True]
    row, column = np.argwhere((local == 1) & (moved != 1))[1000]
    assert ground("out/landcover.tif", column, row) == "unknown"
