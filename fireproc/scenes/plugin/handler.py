"""The satpy file handler: `satpy.Scene(reader="jaxa_ptree_nc", filenames=[...])`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr
from pyresample.geometry import AreaDefinition
from satpy.readers.core.file_handlers import BaseFileHandler
from satpy.readers.core.remote import FSFile

from fireproc.scenes.plugin.ptree_file import PTreeFile
from fireproc.scenes.raster import HIMAWARI_LONGITUDE, Window

_CHUNK = 1201
_ALTITUDE_M = 35_785_863.0


@contextmanager
def _open(filename: str | FSFile) -> Iterator[PTreeFile]:
    if isinstance(filename, FSFile):
        with filename.open() as stream, PTreeFile(stream) as file:
            yield file
    else:
        with PTreeFile(os.fspath(filename)) as file:
            yield file


@dataclass(frozen=True)
class _Image:
    """A variable that dask can slice, so that a cropped scene reads only its own rows."""

    filename: str | FSFile
    name: str
    shape: tuple[int, int]
    dtype = np.dtype(np.float32)
    ndim = 2

    def __getitem__(self, window: Window) -> np.ndarray:
        rows, columns = (slice(*span.indices(size)[:2]) for span, size in zip(window, self.shape, strict=True))
        with _open(self.filename) as file:
            return file.values(self.name, (rows, columns))


class PTreeFileHandler(BaseFileHandler):
    @property
    def start_time(self) -> datetime:
        return self.filename_info["start_time"]

    @property
    def end_time(self) -> datetime:
        return self.start_time + timedelta(minutes=10)

    @property
    def sensor_names(self) -> set[str]:
        return {"ahi"}

    def available_datasets(self, configured_datasets: Any = None) -> Iterator[tuple[bool | None, dict[str, Any]]]:
        with _open(self.filename) as file:
            for available, info in configured_datasets or []:
                yield available or info["file_key"] in file, info

    def get_dataset(self, dataset_id: Any, ds_info: dict[str, Any]) -> xr.DataArray:
        with _open(self.filename) as file:
            if ds_info["file_key"] not in file:
                raise KeyError(ds_info["file_key"])
            image = _Image(self.filename, ds_info["file_key"], file.raster.shape)
        values = da.from_array(image, _CHUNK, name=False, fancy=False, meta=np.empty((0, 0), np.float32))
        orbit = {"longitude": HIMAWARI_LONGITUDE, "latitude": 0.0, "altitude": _ALTITUDE_M}
        attributes = {
            **ds_info,
            "platform_name": f"Himawari-{self.filename_info['platform_number']}",
            "sensor": "ahi",
            "start_time": self.start_time,
            "end_time": self.end_time,
            "orbital_parameters": {f"satellite_nominal_{name}": value for name, value in orbit.items()},
        }
        return xr.DataArray(values * 100 if ds_info["units"] == "%" else values, dims=("y", "x"), attrs=attributes)

    def get_area_def(self, dsid: Any) -> AreaDefinition:
        with _open(self.filename) as file:
            raster = file.raster
        west, north = raster.x - raster.x_step / 2, raster.y - raster.y_step / 2
        east, south = west + raster.columns * raster.x_step, north + raster.rows * raster.y_step
        crs = "+proj=longlat +datum=WGS84 +lon_wrap=180" if east > 180 else "EPSG:4326"
        extent = (west, south, east, north)
        return AreaDefinition("ptree", "JAXA P-Tree grid", "longlat", crs, raster.columns, raster.rows, extent)
