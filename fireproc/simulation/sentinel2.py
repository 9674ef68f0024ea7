"""A simulated Sentinel-2 image of a known land cover, with training polygons."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import rasterio
from rasterio.features import shapes
from rasterio.transform import from_bounds
from scipy.ndimage import uniform_filter

from fireproc.landcover.classes import CLASS_NAMES, CLASSES
from fireproc.landcover.grids import DEGREES
from fireproc.landcover.rasters import PROVENANCE_TAG
from fireproc.store.files import join, resolve, write_bytes, writing
from fireproc.store.provenance import provenance

BANDS = ("B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B11", "B12")
# Surface reflectance in summer, times 10,000.
SPECTRA = {
    "forest": (230, 430, 240, 740, 2450, 3150, 3250, 3450, 1520, 650),
    "grassland": (440, 780, 620, 1330, 2750, 3200, 3350, 3550, 2550, 1350),
    "cropland": (600, 900, 900, 1400, 2250, 2650, 2750, 2900, 2200, 1500),
    "impervious": (1150, 1330, 1450, 1650, 1900, 2030, 2100, 2150, 2350, 2100),
    "barren": (1100, 1550, 2050, 2350, 2550, 2750, 2850, 2950, 3750, 3150),
    "water": (480, 640, 450, 420, 260, 250, 210, 180, 110, 80),
}
OFFSET = 1000
POLYGONS_A_CLASS = 12
PLOT_PIXELS = 12


def simulate_bands(classes: np.ndarray, seed: int) -> np.ndarray:
    """Reflectance times 10,000 in `BANDS`: mixed at edges, shaded in patches, and noisy in each pixel and band."""
    random = np.random.default_rng(seed)
    spectra = np.array([np.zeros(len(BANDS)), *(SPECTRA[name] for name in CLASSES)], np.float32)

    def noise(size: int) -> np.ndarray:
        return size * uniform_filter(random.standard_normal(classes.shape, np.float32), size)

    shade = 1 + 0.06 * noise(9) + 0.04 * noise(1)
    bands = np.empty((len(BANDS), *classes.shape), np.uint16)
    for band, spectrum in zip(bands, spectra.T, strict=True):
        pure = spectrum[classes]
        mixed = 0.8 * pure + 0.2 * uniform_filter(pure, 3)
        band[:] = np.maximum(mixed * (shade + 0.04 * noise(5)) + 25 * noise(1), 1)
    return bands


def write_sentinel2(folder: str, classes: np.ndarray, bounds: tuple[float, float, float, float], seed: int) -> None:
    """Write `images/` and `labels.geojson`, with a `class` column, for a north-up raster of class codes."""
    folder = resolve(folder)
    height, width = classes.shape
    transform = from_bounds(*bounds, width, height)
    layout = {"driver": "GTiff", "count": len(BANDS), "dtype": "uint16", "tiled": True, "compress": "zstd"}
    with (
        writing(join(folder, "images", "simulated-sentinel2.tif")) as scratch,
        rasterio.open(
            scratch, "w", height=height, width=width, crs=DEGREES, transform=transform, zstd_level=1, **layout
        ) as image,
    ):
        image.write(simulate_bands(classes, seed) + OFFSET)
        image.descriptions = BANDS
        image.scales, image.offsets = [1e-4] * len(BANDS), [-OFFSET * 1e-4] * len(BANDS)
        image.update_tags(**{PROVENANCE_TAG: provenance("sentinel2", {"seed": seed}, simulated=True).decode()})
    features = list(_plots(classes, transform, np.random.default_rng(seed)))
    labels = {"type": "FeatureCollection", "name": "simulated labels", "features": features}
    write_bytes(join(folder, "labels.geojson"), json.dumps(labels).encode())


def _plots(classes: np.ndarray, transform: rasterio.Affine, random: np.random.Generator) -> Iterator[dict[str, Any]]:
    """Polygons that follow each class to its edges, inside squares of a lattice so that none overlap."""
    for code, name in CLASS_NAMES.items():
        squares = np.unique(np.argwhere(classes == code) // PLOT_PIXELS @ [classes.shape[1], 1])
        for square in random.permutation(squares)[:POLYGONS_A_CLASS] if len(squares) > 1 else ():
            row, column = (PLOT_PIXELS * int(index) for index in divmod(square, classes.shape[1]))
            plot = classes[row : row + PLOT_PIXELS, column : column + PLOT_PIXELS]
            origin = transform @ rasterio.Affine.translation(column, row)
            geometry, _ = next(shapes(plot.astype(np.uint8), plot == code, transform=origin))
            yield {"type": "Feature", "properties": {"class": name}, "geometry": geometry}
