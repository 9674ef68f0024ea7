"""Where a scene's pixels lie: a regular grid in degrees, or in a geostationary projection."""

from functools import lru_cache
from typing import TYPE_CHECKING, Self

import msgspec
import numpy as np
import shapely

from fireproc.errors import InputError
from fireproc.grid import KM_PER_DEGREE, Region
from fireproc.scenes.geostationary import projection

if TYPE_CHECKING:
    from pyresample.geometry import AreaDefinition

HIMAWARI_LONGITUDE = 140.7
MARGIN = 8
"""Pixels read around a region: as far as a detector looks from a pixel."""

Window = tuple[slice, slice]


class OffGridError(InputError):
    """The region and the scene do not meet."""


class Raster(msgspec.Struct, frozen=True):
    crs: str
    """A PROJ string, or empty for longitude and latitude."""
    x: float
    """The centre of the first column."""
    y: float
    """The centre of the first row."""
    x_step: float
    y_step: float
    rows: int
    columns: int
    satellite_longitude: float = HIMAWARI_LONGITUDE

    @classmethod
    def from_area(cls, area: "AreaDefinition") -> Self:
        operation = area.crs.coordinate_operation
        settings = {parameter.name: parameter.value for parameter in operation.params}
        longitude, height = settings["Longitude of natural origin"], settings["Satellite Height"]
        ellipsoid, sweep = area.crs.ellipsoid, "x" if "Sweep X" in operation.method_name else "y"
        crs = (
            f"+proj=geos +sweep={sweep} +lon_0={longitude} +h={height} "
            f"+a={ellipsoid.semi_major_metre} +b={ellipsoid.semi_minor_metre:.3f}"
        )
        x, y, x_step, y_step = map(float, (*area.pixel_upper_left, area.pixel_size_x, -area.pixel_size_y))
        return cls(crs, x, y, x_step, y_step, area.height, area.width, float(longitude))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    def crop(self, window: Window) -> Self:
        rows, columns = window
        return msgspec.structs.replace(
            self,
            x=round(self.x + columns.start * self.x_step, 6),
            y=round(self.y + rows.start * self.y_step, 6),
            rows=rows.stop - rows.start,
            columns=columns.stop - columns.start,
        )

    def locate(self, row: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude of pixels; NaN in space. Longitudes run on past ±180 where the raster does."""
        x, y = self.x + self.x_step * column, self.y + self.y_step * row
        if self.crs:
            y, x = projection(self.crs).locate(x, y)
        return y.round(5), x.round(5)

    def index(self, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fractional row and column of places; NaN where the satellite cannot see them."""
        if self.crs:
            x, y = projection(self.crs).project(latitude, longitude)
        else:
            middle = self.x + self.x_step * self.columns / 2
            x, y = longitude - 360 * np.rint((longitude - middle) / 360), latitude
        return (y - self.y) / self.y_step, (x - self.x) / self.x_step

    def holds(self, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        return (row >= -0.5) & (row < self.rows - 0.5) & (column >= -0.5) & (column < self.columns - 0.5)

    def extent(self) -> tuple[float, float, float, float]:
        """West, south, east and north of the pixels' centres, to within a few pixels at the limb."""
        rows, columns = (np.linspace(0, size - 1, min(size, 400)) for size in self.shape)
        latitude, longitude = self.locate(rows[:, None], columns[None, :])
        west, south, east, north = (f(a) for f in (np.nanmin, np.nanmax) for a in (longitude, latitude))
        return float(west), float(south), float(east), float(north)

    def cell_km2(self, latitude: np.ndarray) -> np.ndarray:
        """The area of a cell of a raster in degrees."""
        return abs(self.x_step * self.y_step) * KM_PER_DEGREE**2 * np.cos(np.radians(latitude))


@lru_cache(maxsize=64)
def window_for(raster: Raster, region: Region | None) -> tuple[Window, bool]:
    """The rows and columns that hold the region and its margin, and whether they hold all of the region."""
    whole = (slice(0, raster.rows), slice(0, raster.columns))
    if region is None:
        return whole, True
    if not _meet(raster.extent(), region.bounds):
        covered = " ".join(f"{side:.2f}" for side in raster.extent())
        raise OffGridError(f"the region ({region}) is off the scene's grid ({covered}; west south east north)")
    longitude, latitude = shapely.get_coordinates(region.outline.convex_hull.segmentize(0.05)).T
    row, column = raster.index(latitude, longitude)
    if not np.isfinite([row, column]).all():  # the region reaches behind the limb
        return whole, False
    spans = (_span(row, raster.rows), _span(column, raster.columns))
    if any(span.start >= span.stop for span in spans):
        raise OffGridError(f"the region ({region}) is off the scene's grid")
    return spans, bool(raster.holds(row, column).all())


def _span(positions: np.ndarray, size: int) -> slice:
    first, last = np.ceil(positions.min() - 1e-3), np.floor(positions.max() + 1e-3)
    return slice(max(int(first) - MARGIN, 0), min(int(last) + MARGIN + 1, size))


def _meet(one: tuple[float, ...], other: tuple[float, ...]) -> bool:
    box = shapely.box(*one).buffer(0.1)
    return any(
        box.intersects(shapely.box(other[0] + turn, other[1], other[2] + turn, other[3])) for turn in (-360, 0, 360)
    )
