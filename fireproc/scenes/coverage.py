"""`coverage.nc`: how often each place was seen clear in each month, so that cloud is not mistaken for no fire."""

from datetime import date
from functools import cache

import msgspec
import numpy as np
from isal import isal_zlib

from fireproc.scenes.raster import Raster
from fireproc.store.files import writing

CELL_DEGREES = 0.02
_TILE = 512


class Looks(msgspec.Struct):
    """Clear looks at each pixel of a raster, compressed."""

    raster: Raster
    packed: bytes

    @classmethod
    def of(cls, raster: Raster, counts: np.ndarray) -> "Looks":
        return cls(raster, isal_zlib.compress(counts.data, 1))

    @property
    def counts(self) -> np.ndarray:
        return np.frombuffer(isal_zlib.decompress(self.packed), np.uint16).reshape(self.raster.shape)


class Tally:
    """A running sum of clear looks, for each raster met."""

    def __init__(self) -> None:
        self._sums: dict[Raster, np.ndarray] = {}

    def add(self, raster: Raster, counts: np.ndarray) -> None:
        if raster not in self._sums:
            self._sums[raster] = np.zeros(raster.shape, np.uint16)
        self._sums[raster] += counts

    def looks(self) -> list[Looks]:
        return [Looks.of(raster, counts) for raster, counts in self._sums.items()]


def write_coverage(url: str, months: dict[date, list[Looks]], record: bytes) -> None:
    """Write every raster's looks on one grid of 0.02° cells, each taking its nearest pixel."""
    import netCDF4

    latitude, longitude = _axes({looks.raster for month in months.values() for looks in month})

    @cache
    def nearest(raster: Raster, top: int) -> np.ndarray:
        """For a strip of cells, the flat index of each one's pixel, or -1."""
        row, column = raster.index(latitude[top : top + _TILE, None], longitude[None, :])
        with np.errstate(invalid="ignore"):
            flat = np.floor(row + 0.5).astype(np.int32) * raster.columns + np.floor(column + 0.5).astype(np.int32)
        return np.where(raster.holds(row, column), flat, np.int32(-1))

    with writing(url) as scratch, netCDF4.Dataset(scratch, "w") as file:
        file.setncatts({"Conventions": "CF-1.8", "fireproc": record.decode()})
        days = np.array(list(months), "datetime64[D]").astype(np.int32)
        for name, values, units in (
            ("time", days, "days since 1970-01-01"),
            ("latitude", latitude, "degrees_north"),
            ("longitude", longitude, "degrees_east"),
        ):
            file.createDimension(name, len(values))
            axis = file.createVariable(name, values.dtype, name)
            axis.units, axis[:] = units, values
        chunks = (1, *(max(min(len(axis), _TILE), 1) for axis in (latitude, longitude)))
        variable = file.createVariable(
            "clear_looks", "u2", ("time", "latitude", "longitude"), "zlib", complevel=1, chunksizes=chunks
        )
        variable.long_name = "scenes of the UTC month in which this land was seen clear"
        variable.set_var_chunk_cache(size=0)
        for index, month in enumerate(months.values()):
            total = np.zeros((len(latitude), len(longitude)), np.uint16)
            for looks in month:
                counts = np.append(looks.counts, np.uint16(0))  # which index -1 finds
                for top in range(0, len(latitude), _TILE):
                    total[top : top + _TILE] += counts[nearest(looks.raster, top)]
            variable[index] = total


def _axes(rasters: set[Raster]) -> tuple[np.ndarray, np.ndarray]:
    if not rasters:
        return np.empty(0), np.empty(0)
    extents = np.array([raster.extent() for raster in rasters])
    eastward = extents + 360 * (extents[:, :1] < 0) * np.array([1, 0, 1, 0])
    extents = min(extents, eastward, key=lambda boxes: round(np.ptp(boxes[:, ::2]), 3))
    west, south = np.floor(extents[:, :2].min(axis=0) / CELL_DEGREES + 1e-6)
    east, north = np.ceil(extents[:, 2:].max(axis=0) / CELL_DEGREES - 1e-6)
    return (np.arange(north, south - 1, -1) * CELL_DEGREES).round(2), (np.arange(west, east + 1) * CELL_DEGREES).round(
        2
    )
