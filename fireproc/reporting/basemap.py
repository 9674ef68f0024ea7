"""The ground under a map: the part of the Earth to show, its coast and the region's outline. No tile is fetched."""

from dataclasses import dataclass
from typing import Self

import contourpy
import numpy as np
import shapely

from fireproc.scenes.land import LandMask

_LEAST_MARGIN = 0.05
_COAST_CELLS = 1200
_MASK_STEP = 1 / 120


@dataclass(frozen=True)
class Frame:
    """In degrees. Across the 180th meridian, longitudes run on past 180."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, latitude: np.ndarray, longitude: np.ndarray, outline: shapely.Geometry | None = None) -> Self:
        """A frame with a margin around the places and the outline; the whole Earth if there are none."""
        x, y = np.r_[np.c_[longitude, latitude], shapely.get_coordinates(outline)].T
        if not len(x):
            return cls(-180, -60, 180, 80)
        if np.ptp(x % 360) < min(np.ptp(x) - 1, 180):
            x = x % 360
        margin = 0.08 * max(np.ptp(x), np.ptp(y)) + _LEAST_MARGIN
        return cls(*map(float, (x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)))

    @property
    def aspect(self) -> float:
        """How much longer a degree of latitude is than one of longitude."""
        return float(1 / max(np.cos(np.radians((self.south + self.north) / 2)), 0.2))

    def x(self, longitude: np.ndarray) -> np.ndarray:
        return longitude + 360 * np.round(((self.west + self.east) / 2 - longitude) / 360)

    def land(self) -> list[np.ndarray]:
        """The rings of the land in the frame and well around it, as a panel may be of any shape."""
        span = max(self.east - self.west, self.north - self.south)
        across = min(1.75 * span, 180)
        step = _MASK_STEP * np.ceil(2 * across / _COAST_CELLS / _MASK_STEP)
        start = np.round(((self.west + self.east) / 2 - across) / _MASK_STEP) * _MASK_STEP
        x = start + _MASK_STEP / 2 + step * np.arange(2 * across / step)
        south, north = max(np.floor(self.south - span / 2), -90), min(self.north + span / 2, 90)
        y = np.arange(south + _MASK_STEP / 2, north, step)
        land = LandMask(south, north).is_land(y[:, None], x[None, :])
        land[[0, -1]] = land[:, [0, -1]] = False  # so that every ring closes
        lines = contourpy.contour_generator(x, y, land.astype(float), line_type="Separate").lines(0.5)
        return [shapely.get_coordinates(shapely.linestrings(line).simplify(0.6 * step)) for line in lines]


def outline_rings(outline: shapely.Geometry | None) -> list[np.ndarray]:
    return list(map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(outline))))
