"""What is the same in every scene of a raster, worked out once: land, the region, and the angles of view."""

from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import numpy as np
from pyorbital.astronomy import gmst, sun_ra_dec

from fireproc.grid import EARTH_RADIUS_KM, Region, unit_vectors
from fireproc.scenes.land import LandMask
from fireproc.scenes.raster import OffGridError, Raster

_ORBIT_RADIUS_KM = 42164.0
_ALTITUDE_KM = 35786.0
_NADIR_PIXEL_KM = 2.0
_STRIP_ROWS = 256


@dataclass(frozen=True)
class Ground:
    raster: Raster
    inside: np.ndarray
    """Pixels whose centre is in the region."""
    land: np.ndarray
    """Land pixels within the largest view zenith angle."""
    land_inside: int
    sin_latitude: np.ndarray
    """This and the next two broadcast to the raster's shape; on a raster in degrees they are one row or column."""
    cos_latitude: np.ndarray
    longitude: np.ndarray
    """Radians."""

    def cos_sun(self, sun: np.ndarray, rows: slice) -> np.ndarray:
        """Cosine of the solar zenith angle, float32, in some rows."""
        longitude = self.longitude[rows] if self.raster.crs else self.longitude
        cos_hour = np.cos(longitude - np.float32(np.arctan2(sun[1], sun[0]))) * np.float32(np.hypot(sun[0], sun[1]))
        cosine = self.cos_latitude[rows] * cos_hour
        cosine += self.sin_latitude[rows] * np.float32(sun[2])
        return cosine

    def glint_angle(self, sun: np.ndarray, row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """Degrees between the line of sight and the sun's reflection in level ground."""
        up = unit_vectors(*self.raster.locate(row, column))
        sight = _ORBIT_RADIUS_KM * unit_vectors(np.array(0.0), np.array(self.raster.satellite_longitude))
        sight = sight - EARTH_RADIUS_KM * up
        mirrored = 2 * (up @ sun)[:, None] * up - sun
        return np.degrees(np.arccos(((mirrored * sight).sum(axis=1) / np.linalg.norm(sight, axis=1)).clip(-1, 1)))

    def areas_km2(self, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The area that a pixel stands for, and that of the sensor's footprint; they differ on a resampled raster."""
        cos_view, distance = _view(self.raster, latitude, longitude)
        footprint = (_NADIR_PIXEL_KM * distance / _ALTITUDE_KM) ** 2 / np.maximum(cos_view, 0.05)
        return footprint if self.raster.crs else self.raster.cell_km2(latitude), footprint


def sun_direction(time: datetime) -> np.ndarray:
    """The Earth-centred unit vector to the sun at a time in UTC."""
    moment = np.datetime64(time.replace(tzinfo=None))
    right_ascension, declination = sun_ra_dec(moment)
    return unit_vectors(np.degrees(declination), np.degrees(right_ascension - gmst(moment)))


@lru_cache(maxsize=3)
def ground_for(raster: Raster, region: Region | None, max_view_zenith: float) -> Ground:
    _, south, _, north = raster.extent()
    mask = _land_mask(5 * np.floor(south / 5 - 0.1), 5 * np.ceil(north / 5 + 0.1))
    inside, land = np.ones(raster.shape, bool), np.empty(raster.shape, bool)
    shapes = (raster.shape,) * 2 if raster.crs else ((raster.rows, 1), (1, raster.columns))
    phi, lam = (np.empty(shape, np.float32) for shape in shapes)
    for first in range(0, raster.rows, _STRIP_ROWS):
        rows = slice(first, first + _STRIP_ROWS)
        latitude, longitude = raster.locate(np.arange(raster.rows)[rows, None], np.arange(raster.columns)[None, :])
        phi[rows], lam[rows if raster.crs else 0] = np.radians(latitude), np.radians(longitude)
        cos_view, _ = _view(raster, latitude.astype(np.float32), longitude.astype(np.float32))
        land[rows] = mask.is_land(latitude, longitude) & (cos_view > np.cos(np.radians(max_view_zenith)))
        if region is not None:
            inside[rows] = region.contains(latitude, longitude)
    if not inside.any():
        raise OffGridError(f"the region ({region}) is off the scene's grid, or too small to hold a pixel's centre")
    return Ground(raster, inside, land, int((land & inside).sum()), np.sin(phi), np.cos(phi, out=phi), lam)


_land_mask = lru_cache(maxsize=1)(LandMask)


def _view(raster: Raster, latitude: np.ndarray, longitude: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cosine of the satellite's zenith angle, and its distance in km."""
    cos_arc = np.cos(np.radians(latitude)) * np.cos(np.radians(longitude - raster.satellite_longitude))
    distance = np.sqrt(_ORBIT_RADIUS_KM**2 + EARTH_RADIUS_KM**2 - 2 * _ORBIT_RADIUS_KM * EARTH_RADIUS_KM * cos_arc)
    return (_ORBIT_RADIUS_KM * cos_arc - EARTH_RADIUS_KM) / distance, distance
