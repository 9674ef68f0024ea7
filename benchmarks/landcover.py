"""Land cover: the forest's prediction, from files to a map, a whole tile, and class shares under hotspots.

Large images are the real Deva crop, mirrored until it fills them.
"""

import os
import pickle
import tempfile
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.harness import SHARED_DATA, command_cost, cpu_seconds, job_cost, print_table

DEVA = SHARED_DATA / "sentinel2" / "deva"
BANDS = ("B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12")
INDICES = ((6, 2), (1, 6), (6, 8), (6, 9), (7, 3))
SIDE, TILE_SIDE = 3072, 10980
PLAIN_SCRIPT = "import sys; from benchmarks.landcover import plain_script; plain_script(*sys.argv[1:])"
FORMATS = {
    "tif": {"driver": "GTiff", "tiled": True, "blockxsize": 512, "blockysize": 512, "compress": "deflate", "zlevel": 1},
    "jp2": {"driver": "JP2OpenJPEG", "reversible": True, "quality": 100, "blockxsize": 1024, "blockysize": 1024},
}


def plain_features(folder):
    """Ten bands and five indices, as a script with rioxarray would read them."""
    import rioxarray

    files = [rioxarray.open_rasterio(next(Path(folder).glob(f"{band}.*")))[0] for band in BANDS]
    like = files[0]
    bands = [(file if file.shape == like.shape else file.rio.reproject_match(like)).values.ravel() for file in files]
    bands = [np.maximum(band, 1).astype(np.float32) for band in bands]
    return np.stack(bands + [(bands[a] - bands[b]) / (bands[a] + bands[b]) for a, b in INDICES], axis=1), like


def plain_script(folder, model, out):
    features, like = plain_features(folder)
    codes = pickle.loads(Path(model).read_bytes()).set_params(n_jobs=-1).predict(features)
    like.copy(data=codes.reshape(like.shape).astype(np.uint8)).rio.write_nodata(0).rio.to_raster(
        out, compress="deflate"
    )


def shares_script():
    from fireproc.landcover.shares import LandCover

    random = np.random.default_rng(0)
    cover = LandCover.from_options(next((SHARED_DATA / "landcover-maps").glob("ESA_WorldCover*")))
    cover.under(random.uniform(0, 3, 100_000), random.uniform(6, 9, 100_000), 2.0)


def write_mirrored(folder, side, suffix):
    folder.mkdir()
    for band in BANDS:
        with rasterio.open(DEVA / f"{band}.tif") as source:
            step = round(source.res[0] / 10)
            values = source.read(1)[: 906 // step, 1:].astype(np.uint16)  # from here both grids have one corner
            grid = {"crs": source.crs, "transform": source.transform @ rasterio.Affine.translation(1, 0)}
        size = side // step
        layout = {"height": size, "width": size, "count": 1, "dtype": "uint16", **grid, **FORMATS[suffix]}
        with rasterio.open(folder / f"{band}.{suffix}", "w", **layout) as file:
            file.write(np.pad(values, [(0, size - length) for length in values.shape], "symmetric"), 1)
    return folder


def time_prediction(model_file):
    import geopandas
    from rasterio.features import rasterize
    from sklearn.ensemble import RandomForestClassifier

    from fireproc.landcover.forest import Forest

    features, like = plain_features(DEVA)
    polygons = geopandas.read_file(DEVA / "train_polys.shp").to_crs(like.rio.crs)
    shapes = zip(polygons.geometry, polygons["class"].factorize()[0] + 1, strict=True)
    codes = rasterize(shapes, like.shape, transform=like.rio.transform()).ravel()
    plain = RandomForestClassifier(random_state=0).fit(features[codes > 0], codes[codes > 0])
    model_file.write_bytes(pickle.dumps(plain))
    forest, shuffled = Forest.from_sklearn(plain), np.random.default_rng(0).permutation(features)
    planes, everywhere = features.T.reshape(-1, *like.shape).copy(), np.ones(like.shape, bool)
    cases = {
        "an image": (features, lambda: forest.predict_image(planes, everywhere).ravel()),
        "a table of its pixels": (features, lambda: forest.predict(features)),
        "that table shuffled": (shuffled, lambda: forest.predict(shuffled)),
    }
    rows = []
    for name, (table, predict) in cases.items():
        theirs, ours = cpu_seconds(lambda table=table: plain.predict(table), 1), cpu_seconds(predict)
        same = np.array_equal(predict(), plain.predict(table))
        rows.append({"input": name, "scikit-learn s": theirs, "ours s": ours, "ratio": theirs / ours, "same": same})
    print_table(f"Predicting {len(features):,} pixels with the same 100 trees (CPU time)", rows)


def time_maps(scratch, model, plain_model):
    rows = []
    for suffix in FORMATS:
        images = write_mirrored(scratch / suffix, SIDE, suffix)
        plain = command_cost("-c", PLAIN_SCRIPT, images, plain_model, scratch / "plain.tif")
        ours = job_cost("classify", "--images", images, "--model", model, "--out", scratch / f"{suffix}-map")
        rows.append(
            {"files": suffix, "script CPU s": plain.cpu, "ours CPU s": ours.cpu, "CPU ratio": plain.cpu / ours.cpu}
            | {"script wall s": plain.wall, "ours wall s": ours.wall, "wall ratio": plain.wall / ours.wall}
        )
    print_table(f"From files to a {SIDE}×{SIDE} map on {os.cpu_count()} cores, start-up included", rows)


def time_tile(scratch, model):
    images = write_mirrored(scratch / "tile", TILE_SIDE, "tif")
    cost = job_cost("classify", "--images", images, "--model", model, "--out", scratch / "tile-map")
    with rasterio.open(scratch / "tile-map" / "landcover.tif") as file:
        codes = file.read(1)[64:-64, 64:-64]
    # The mirrored ground repeats at another period than the windows, so a seam would differ from its repeat.
    down, across = 2 * 906, 2 * 796
    seams = np.count_nonzero(codes[down:] != codes[:-down]) + np.count_nonzero(codes[:, across:] != codes[:, :-across])
    row = {"wall s": cost.wall, "CPU s": cost.cpu, "largest process MB": cost.peak_mb, "pixels at seams": seams}
    print_table(f"A whole {TILE_SIDE}×{TILE_SIDE} tile", [row])

    places = np.random.default_rng(0).uniform((45.1, 23.0), (45.8, 24.1), (10, 2))
    table = scratch / "hotspots.csv"
    table.write_text("latitude,longitude,time\n" + "".join(f"{y},{x},2023-08-18T04:00Z\n" for y, x in places))
    flags = ["--images", images, "--model", model, "--hotspots", table, "--out", scratch / "under"]
    cost = job_cost("classify", *flags)
    with rasterio.open(scratch / "under" / "landcover.tif") as file:
        fewer = TILE_SIDE**2 / np.count_nonzero(file.read(1))
    row = {"wall s": cost.wall, "CPU s": cost.cpu, "times fewer pixels": fewer}
    print_table("That tile under ten 2 km hotspots", [row])


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        time_prediction(scratch / "plain.pickle")
        labels = ["--labels", DEVA / "train_polys.shp", "--label-column", "class"]
        cost = job_cost("classify", "--images", DEVA, *labels, "--out", scratch / "deva")
        print_table("Training, five-fold test and map of Deva", [{"wall s": cost.wall, "CPU s": cost.cpu}])
        time_maps(scratch, scratch / "deva" / "model.safetensors", scratch / "plain.pickle")
        time_tile(scratch, scratch / "deva" / "model.safetensors")
    cost = command_cost("-c", "from benchmarks.landcover import shares_script; shares_script()")
    row = {"wall s": cost.wall, "CPU s": cost.cpu, "peak MB": cost.peak_mb}
    print_table("Class shares of 100,000 different 2 km footprints in a whole WorldCover tile", [row])


if __name__ == "__main__":
    main()
