"""Joining the classified windows into one cloud-optimised GeoTIFF."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.errors import RasterioError
from rasterio.windows import Window

from fireproc.errors import StorageError
from fireproc.landcover.classes import CLASS_NAMES, CLASSES, COLOURS, NO_DATA
from fireproc.landcover.grids import Grid
from fireproc.landcover.rasters import PROVENANCE_TAG, gdal_settings
from fireproc.store.files import redact, writing

_DRAFT = {"driver": "GTiff", "tiled": True, "compress": "zstd", "zstd_level": 1, "sparse_ok": True, "bigtiff": "yes"}
_FINAL = {"driver": "COG", "compress": "deflate", "level": 4, "resampling": "nearest", "bigtiff": "if_safer"}


def write_map(
    url: str, grid: Grid, windows: Iterable[tuple[Window, np.ndarray]], record: Callable[[], bytes]
) -> dict[str, int]:
    """Write the map, unless it would be empty, and return the pixels of each class. `record` is called last."""
    counts = dict.fromkeys(CLASSES, 0)
    try:
        with gdal_settings(), tempfile.TemporaryDirectory() as folder:
            draft = Path(folder, "draft.tif")
            with rasterio.open(draft, "w", count=1, dtype="uint8", nodata=NO_DATA, **grid.profile, **_DRAFT) as file:
                file.write_colormap(1, {code: COLOURS[name] for name, code in CLASSES.items()})
                file.set_band_description(1, "land cover")
                legend = ", ".join(f"{code} {name}" for code, name in CLASS_NAMES.items())
                for window, codes in windows:
                    file.write(codes.reshape(window.height, window.width), 1, window=window)
                    for name, code in CLASSES.items():
                        counts[name] += int(np.count_nonzero(codes == code))
                file.update_tags(legend=legend, **{PROVENANCE_TAG: record().decode()})
            if any(counts.values()):
                with writing(url) as scratch:
                    rasterio.shutil.copy(draft, scratch, num_threads="all_cpus", **_FINAL)
    except (RasterioError, rasterio._err.CPLE_BaseError) as error:
        raise StorageError(f"cannot write {redact(url)}: {error}") from error
    return counts
