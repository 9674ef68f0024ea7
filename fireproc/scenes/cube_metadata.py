"""Describing a cube's chunks in Zarr's own terms, so that xarray and GDAL open it."""

from typing import Any

import numpy as np
import zarr

from fireproc.scenes.bands import MISSING, ROLES, THERMAL_ROLES, packing
from fireproc.scenes.cube import CODEC, Ledger
from fireproc.store.files import join, write_bytes
from fireproc.store.provenance import provenance

_LONG_NAMES = {
    "bt07": "brightness temperature at 3.9 µm",
    "bt14": "brightness temperature at 11.2 µm",
    "bt15": "brightness temperature at 12.4 µm",
    "red": "reflectance at 0.64 µm times the cosine of the solar zenith angle",
    "nir": "reflectance at 0.86 µm times the cosine of the solar zenith angle",
}


def write_metadata(url: str, ledger: Ledger) -> None:
    raster, slots = ledger.raster, ledger.slots
    if raster is None:
        return
    files: dict[str, zarr.core.buffer.Buffer] = {}
    record = provenance("cube", {"bands": ledger.bands}, simulated=ledger.simulated).decode()
    group = zarr.create_group(files, zarr_format=2, attributes={"fireproc": record})

    def add(name: str, dimensions: list[str], values: np.ndarray, **attributes: str) -> None:
        attributes_with_axes: dict[str, Any] = {"_ARRAY_DIMENSIONS": dimensions, **attributes}
        group.create_array(name, data=values, chunks=values.shape, fill_value=None, attributes=attributes_with_axes)

    seconds = np.array([int(slot.time.timestamp()) for slot in slots])
    add("time", ["time"], seconds, units="seconds since 1970-01-01", calendar="proleptic_gregorian")
    add("platform", ["time"], np.array([slot.platform for slot in slots]))
    add("status", ["time"], np.array([slot.status for slot in slots]))
    rows, columns = np.arange(raster.rows), np.arange(raster.columns)
    if raster.crs:
        axes = ["y", "x"]
        latitude, longitude = raster.locate(rows[:, None], columns[None, :])
        add("y", ["y"], raster.y + raster.y_step * rows, units="m")
        add("x", ["x"], raster.x + raster.x_step * columns, units="m")
        group.attrs["crs"] = raster.crs
    else:
        axes = ["latitude", "longitude"]
        latitude, longitude = raster.locate(rows, columns)
    add("latitude", axes if raster.crs else axes[:1], latitude, units="degrees_north")
    add("longitude", axes if raster.crs else axes[1:], longitude, units="degrees_east")
    for role in ROLES:
        attributes: dict[str, Any] = {
            "_ARRAY_DIMENSIONS": ["time", *axes],
            "long_name": _LONG_NAMES[role],
            "units": "K" if role in THERMAL_ROLES else "1",
            "scale_factor": packing(role).scale,
            "add_offset": packing(role).offset,
            "coordinates": "platform status latitude longitude",
        }
        shape, chunks = (len(slots), *raster.shape), (1, *raster.shape)
        group.create_array(
            role, shape=shape, chunks=chunks, dtype="<i2", compressors=CODEC, fill_value=MISSING, attributes=attributes
        )
    zarr.consolidate_metadata(files, zarr_format=2)
    # Readers go by the consolidated file, so it is written last.
    for key in sorted(files, key=lambda key: key == ".zmetadata"):
        write_bytes(join(url, key), files[key].to_bytes())
