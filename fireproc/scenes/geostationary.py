"""PROJ's `geos` projection for whole grids.

A grid's rows and columns come as arrays that broadcast, so most of the trigonometry is done once a row or column and
not once a pixel, as PROJ must.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np


@dataclass(frozen=True)
class Geostationary:
    longitude: float
    height: float
    """Above the equator, in metres. `x` and `y` are scan angles times this."""
    orbit: float
    """The satellite's distance from the Earth's centre, in equatorial radii, as all lengths below are."""
    polar_radius: float
    sweeps_x: bool
    """GOES does; Himawari sweeps y."""

    def project(self, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of places; NaN behind the limb."""
        reduced = np.arctan(self.polar_radius * np.tan(np.radians(latitude)))
        turn = np.radians(longitude - self.longitude)
        toward, east = np.cos(reduced) * np.cos(turn), np.cos(reduced) * np.sin(turn)
        north, depth = self.polar_radius * np.sin(reduced), self.orbit - toward
        outer, inner = (north, east) if self.sweeps_x else (east, north)
        scale = np.where(toward * self.orbit >= 1, self.height, np.nan)
        angles = np.arctan(inner / np.sqrt(outer**2 + depth**2)) * scale, np.arctan(outer / depth) * scale
        return angles if self.sweeps_x else angles[::-1]

    def locate(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Latitude and longitude; NaN in space. Longitudes run on past ±180."""
        east, north = np.tan(x / self.height), np.tan(y / self.height)
        if self.sweeps_x:
            east = east * np.sqrt(1 + north**2)
        else:
            north = north * np.sqrt(1 + east**2)
        # Where the line of sight (-1, east, north) first meets the ellipsoid.
        squared = 1 + east**2 + (north / self.polar_radius) ** 2
        with np.errstate(invalid="ignore"):
            depth = (self.orbit - np.sqrt(self.orbit**2 - squared * (self.orbit**2 - 1))) / squared
        toward, east = self.orbit - depth, east * depth
        latitude = np.arctan(north * depth / (self.polar_radius**2 * np.sqrt(toward**2 + east**2)))
        return np.degrees(latitude), self.longitude + np.degrees(np.arctan(east / toward))


@lru_cache
def projection(crs: str) -> Geostationary:
    """From a `Raster`'s PROJ string."""
    terms = dict(term.removeprefix("+").split("=") for term in crs.split())
    longitude, height, equatorial, polar = (float(terms[name]) for name in ("lon_0", "h", "a", "b"))
    return Geostationary(longitude, height, 1 + height / equatorial, polar / equatorial, terms["sweep"] == "x")
