import numpy as np
import pyproj
import pytest
import rasterio
import shapely
from rasterio.transform import from_bounds, from_origin

from fireproc.errors import InputError
from fireproc.grid import KM_PER_DEGREE
from fireproc.landcover.shares import LandCover

ALBERS = "+proj=aea +lat_1=25 +lat_2=47 +lon_0=105 +datum=WGS84"
SINUSOIDAL = "+proj=sinu +R=6371007.181"


def under(maps, latitude, longitude, pixel_km=2.0, **options):
    cover = LandCover.from_options(maps, **options)
    return cover.under(np.atleast_1d(latitude), np.atleast_1d(longitude), pixel_km).to_pandas()


@pytest.fixture
def tile(write_raster):
    def write(name, values, bounds=(110, 0, 110.1, 0.1), dtype=np.uint8, **profile):
        values = np.array(values, dtype, ndmin=2)
        return write_raster(name, values, "EPSG:4326", from_bounds(*bounds, *values.shape[:-3:-1]), **profile)

    return write


@pytest.mark.parametrize(("crs", "metres", "km"), [(ALBERS, 30, 2), (SINUSOIDAL, 463, 0.375), ("EPSG:32649", 4, 3)])
def test_shares_are_areas_of_the_footprint_in_any_projection(write_raster, crs, metres, km):
    project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
    x, y = project(112.5, 27.3)
    side = 2200 if metres == 4 else 400  # the fine one has its four blocks meet under the hotspot
    values = np.full((side, side), 1, np.uint8)
    values[: side // 2, : side // 2] = 2
    corner = x + 0.1 * km * 1000, y - 0.07 * km * 1000
    origin = from_origin(corner[0] - side // 2 * metres, corner[1] + side // 2 * metres, metres, metres)
    write_raster("CLCD_v01_2021_albert.tif", values, crs, origin)
    half = km / 2 / KM_PER_DEGREE
    wide = half / np.cos(np.radians(27.3))
    square = shapely.transform(
        shapely.box(112.5 - wide, 27.3 - half, 112.5 + wide, 27.3 + half), project, interleaved=False
    )
    forest = square.intersection(shapely.box(corner[0] - 1e5, corner[1], corner[0], corner[1] + 1e5)).area / square.area
    row = under("CLCD_v01_2021_albert.tif", 27.3, 112.5, km).iloc[0]
    assert (row.forest_share, row.cropland_share, row.unknown_share) == pytest.approx((forest, 1 - forest, 0), abs=0.01)


def test_the_forest_share_decides_and_unmapped_ground_could_be_forest(tile):
    maps = tile("worldcover.tif", [10, 40, 40, 40, 40, 40, 40, 0, 40, 40])
    east = np.array([110.005, 110.0185, 110.04, 110.07, 110.1, 120, np.nan])
    found = under(maps, np.full(7, 0.05), east)
    assert list(found.ground) == ["forest", "non_forest", "non_forest", "unknown", "unknown", "unknown", "unknown"]
    assert found.filter(like="_share").sum(axis=1).to_numpy() == pytest.approx(1, abs=1e-5)
    assert list(under(maps, [0.05] * 2, east[:2], forest_share="2%").ground) == ["forest", "forest"]


def test_repeated_places_keep_their_rows(tile):
    maps = tile("worldcover.tif", [10, 40])
    found = under(maps, [0.05] * 4, [110.08, 110.02, 110.08, 110.08], np.array([2, 2, 8, np.nan]))
    assert list(found.forest_share > 0) == [False, True, True, False]
    assert len(under(maps, [], [])) == 0


def test_tiles_join_and_overlapping_ground_counts_once(tile):
    tile("maps/a_worldcover.tif", [10, 10, 0, 0], (110, 0, 110.1, 0.1))
    tile("maps/b_worldcover.tif", [80] * 4, (110, 0, 110.1, 0.1))
    tile("maps/c_worldcover.tif", [40], (109.9, 0, 110, 0.1))
    found = under("maps", [0.05] * 3, [110, 110.05, 110.1])
    shares = found[["forest_share", "cropland_share", "water_share", "unknown_share"]].to_numpy()
    assert shares == pytest.approx(np.array([[0.5, 0.5, 0, 0], [0.5, 0, 0.5, 0], [0, 0, 0.5, 0.5]]), abs=1e-4)


def test_a_footprint_on_the_180th_meridian(tile):
    maps = [tile("w_worldcover.tif", [10], (179, 0, 180, 1)), tile("e_worldcover.tif", [80], (-180, 0, -179, 1))]
    row = under(maps, 0.5, -180.0).iloc[0]
    assert (row.forest_share, row.water_share) == pytest.approx((0.5, 0.5))


@pytest.mark.parametrize(
    ("legend", "values", "dtype"),
    [
        ("WorldCover", [95, 30, 40, 50, 60, 80, 20, 0], np.uint8),
        ("clcd", [2, 4, 1, 8, 7, 5, 3, 0], np.uint8),
        ("Dynamic World", [1, 2, 4, 6, 7, 0, 5, np.nan], np.float32),
        ("esri", [2, 11, 5, 7, 8, 1, 4, 10], np.uint8),
        ("MCD12Q1", [8, 10, 14, 13, 16, 17, 11, 255], np.int16),
        ("311..313=Forest, 1=grassland,2=cropland,3=impervious,4=barren,5=water,0=unknown,*=other",
         [312, 1, 2, 3, 4, 5, 77, 0], np.uint16),
    ],
)  # fmt: skip
def test_legends(tile, legend, values, dtype):
    maps = tile("map.tif", values, (110, 0, 110.8, 0.1), dtype)
    found = under(maps, [0.05] * 8, 110.05 + np.arange(8) / 10, legend=legend)
    order = ["forest", "grassland", "cropland", "impervious", "barren", "water", "other", "unknown"]
    assert np.array_equal(found[[f"{name}_share" for name in order]], np.eye(8))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "cannot tell what the values of .*map.tif mean"),
        ({"legend": "worldcuver"}, "unknown legend 'worldcuver': did you mean 'worldcover'"),
        ({"legend": "clcd"}, "holds the value 40"),
        ({"legend": {40: "forrest"}}, "did you mean 'forest'"),
        ({"legend": "40=cropland"}, "no value for forest"),
        ({"legend": "ten=forest"}, "'ten' in --legend"),
        ({"forest_share": 25}, "from 0 to 1"),
    ],
)
def test_bad_options_are_named(tile, options, message):
    with pytest.raises(InputError, match=message):
        under(tile("map.tif", [40]), 0.05, 110.05, **options)


def test_a_map_without_a_crs_is_refused(write_raster):
    with pytest.raises(InputError, match="no coordinate system"):
        LandCover.from_options(write_raster("worldcover.tif", np.ones((2, 2), np.uint8), crs=None))


def test_our_own_map_is_recognised_in_its_output_folder(scene):
    places = scene.transform @ (np.array([16, 48]), np.array([16, 16]))
    longitude, latitude = pyproj.Transformer.from_crs(scene.crs, "EPSG:4326", always_xy=True).transform(*places)
    assert list(under(scene.out, latitude, longitude, 0.2).ground) == ["forest", "non_forest"]


def test_real_maps(shared_data):
    found = under(shared_data / "landcover-maps", [0.33, 44.66], [6.73, -1.13])
    with rasterio.open(next((shared_data / "landcover-maps").glob("ESA*"))) as file:
        half = 1 / KM_PER_DEGREE
        town = file.read(1, window=file.window(6.73 - half, 0.33 - half, 6.73 + half, 0.33 + half))
    assert found.impervious_share[0] == pytest.approx(np.mean(town == 50), abs=0.005)
    assert found.water_share[1] > 0.3  # Arcachon Bay
    assert not found.unknown_share.any()
