"""Writing images in the layout of a P-Tree file, marked as simulated."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import netCDF4
import numpy as np

from fireproc.scenes.bands import MISSING, packing
from fireproc.scenes.names import satellite_on_duty
from fireproc.scenes.plugin.ptree_file import SIMULATED_ATTRIBUTE
from fireproc.scenes.ptree import variable_name
from fireproc.scenes.raster import Raster
from fireproc.scenes.scene import BAND_NUMBERS
from fireproc.store.files import writing

_EPOCH = datetime(1858, 11, 17, tzinfo=UTC)


def ptree_path(time: datetime) -> str:
    """Where the slot's file lies in JAXA's archive."""
    return f"{time:%Y%m/%d}/NC_H{satellite_on_duty(time):02}_{time:%Y%m%d_%H%M}_R21_FLDK.06001_06001.nc"


def write_ptree(url: str, time: datetime, raster: Raster, counts: Mapping[str, np.ndarray], **storage: Any) -> None:
    """`counts` are packed bands by role; `storage` overrides netCDF4's chunking and compression."""
    chunks = tuple(min(size, 1201) for size in raster.shape)
    storage = {"compression": "zlib", "complevel": 1, "shuffle": False, "chunksizes": chunks, **storage}
    latitude, longitude = raster.locate(np.arange(raster.rows), np.arange(raster.columns))
    with writing(url, durable=False) as scratch, netCDF4.Dataset(scratch, "w") as file:
        file.setncatts({"title": "SIMULATED Himawari AHI equal latitude-longitude map data", SIMULATED_ATTRIBUTE: 1})
        for name, values, dimension, kind, units in (
            ("latitude", latitude, "latitude", "f4", "degrees_north"),
            ("longitude", longitude, "longitude", "f4", "degrees_east"),
            ("start_time", [(time - _EPOCH) / timedelta(days=1)], "time", "f8", "days since 1858-11-17 0:0:0"),
        ):
            file.createDimension(dimension, len(values))
            axis = file.createVariable(name, kind, dimension)
            axis.units, axis[:] = units, values
        for role, image in counts.items():
            name = variable_name(BAND_NUMBERS["ptree"][role][0])
            variable = file.createVariable(name, "i2", ("latitude", "longitude"), fill_value=False, **storage)
            scale, offset, _ = packing(role)
            variable.setncatts(
                {
                    "scale_factor": np.float32(scale),
                    "add_offset": np.float32(offset),
                    "missing_value": np.int16(MISSING),
                }
            )
            variable.set_auto_maskandscale(False)
            variable[:] = image
