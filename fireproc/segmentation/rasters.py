"""Images through GDAL: GeoTIFFs, more than 8 bits, more than four bands. Also a GeoTIFF's mask and polygons."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rasterio
import rasterio.features
import rasterio.warp
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from fireproc.errors import UnreadableFileError
from fireproc.segmentation.masks import PALETTE
from fireproc.segmentation.segmenter import CLASSES

_SENSOR_DEPTHS = (8, 10, 12, 14, 16)


class Georeference(NamedTuple):
    crs: rasterio.CRS
    transform: rasterio.Affine
    longitude: float
    latitude: float
    """Of the middle of the image."""


def read_raster(path: Path, check_size: Callable[[int, int], None]) -> tuple[np.ndarray, Georeference | None]:
    """uint8 (H, W, 3), with no-data black, and where it lies if that is on Earth."""
    try:
        with (
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
            # Otherwise GDAL lists the folder, which may hold a million files, at each image.
            rasterio.Env(GDAL_DISABLE_READDIR_ON_OPEN="TRUE", GDAL_ERROR_ON_LIBJPEG_WARNING="TRUE"),
            rasterio.open(path) as raster,
        ):
            check_size(raster.width, raster.height)
            return _as_rgb(raster), _georeference(raster)
    except (RasterioError, CPLE_BaseError) as error:
        raise UnreadableFileError(f"cut off or damaged: {error.__cause__ or error}") from error


def write_geotiff(mask: np.ndarray, where: Georeference, path: Path, record: str) -> None:
    height, width = mask.shape
    layout = {"width": width, "height": height, "count": 1, "dtype": "uint8", "tiled": True, "compress": "deflate"}
    with rasterio.open(path, "w", driver="GTiff", crs=where.crs, transform=where.transform, **layout) as raster:
        raster.write_colormap(1, dict(enumerate(PALETTE)))
        raster.update_tags(fireproc=record)
        raster.write(mask, 1)


def polygon_features(mask: np.ndarray, where: Georeference) -> list[dict[str, Any]]:
    """A GeoJSON feature, in degrees, for each patch of each class."""
    features = []
    for name, bit in CLASSES.items():
        flagged = mask & bit
        outlines = [shape for shape, _ in rasterio.features.shapes(flagged, flagged > 0, transform=where.transform)]
        for outline, geometry in zip(outlines, rasterio.warp.transform_geom(where.crs, 4326, outlines), strict=True):
            pixels = round(shapely.geometry.shape(outline).area / abs(where.transform.determinant))
            features.append({"type": "Feature", "properties": {"class": name, "pixels": pixels}, "geometry": geometry})
    return features


def _as_rgb(raster: rasterio.DatasetReader) -> np.ndarray:
    roles = raster.colorinterp
    if roles[0] == ColorInterp.palette:
        colours = np.array([colour[:3] for _, colour in sorted(raster.colormap(1).items())], np.uint8)
        rgb = colours[raster.read(1)]
    else:
        wanted = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
        unnamed = [1, 2, 3] if raster.count >= 3 else [1, 1, 1]
        rgb = np.moveaxis(
            raster.read([roles.index(c) + 1 for c in wanted] if {*wanted} <= {*roles} else unnamed), 0, -1
        )
    if raster.mask_flag_enums[0] != [MaskFlags.all_valid]:
        rgb[raster.dataset_mask() == 0] = 0
    return np.ascontiguousarray(rgb) if rgb.dtype == np.uint8 else _eight_bits(rgb)


def _eight_bits(rgb: np.ndarray) -> np.ndarray:
    """Sensors store 10, 12 or 14 bits in 16, so white is the top of the least such depth that holds the image."""
    if rgb.dtype.kind == "c":
        raise UnreadableFileError("its values are complex numbers, not colours")
    top = np.nan_to_num(rgb, copy=False, posinf=0, neginf=0).max()
    if rgb.dtype.kind == "f" and top <= 2:  # reflectance, which glare takes a little past 1
        white = 1
    else:
        white = next((2**bits - 1 for bits in _SENSOR_DEPTHS if top < 2**bits), top)
    scaled = np.empty(rgb.shape, np.uint8)
    for row, values in zip(scaled, rgb, strict=True):
        row[:] = (values * np.float32(255 / white)).round().clip(0, 255)
    return scaled


def _georeference(raster: rasterio.DatasetReader) -> Georeference | None:
    points, points_crs = raster.gcps
    crs, transform = (points_crs, rasterio.transform.from_gcps(points)) if points else (raster.crs, raster.transform)
    if not crs or not (crs.is_geographic or crs.is_projected) or transform.is_degenerate:
        return None
    x, y = rasterio.transform.xy(transform, raster.height / 2, raster.width / 2, offset="ul")
    (longitude,), (latitude,) = rasterio.warp.transform(crs, 4326, [x], [y])
    return Georeference(crs, transform, (longitude + 180) % 360 - 180, latitude)
