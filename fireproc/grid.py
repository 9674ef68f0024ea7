"""Places on the Earth: longitudes, distances and the region that a job covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import shapely

from fireproc.errors import InputError
from fireproc.store.files import Location, local_copy, redact, resolve

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180


def wrap_longitude(longitude: np.ndarray) -> np.ndarray:
    """Longitudes in -180..180; those already there keep every bit."""
    with np.errstate(invalid="ignore"):
        return np.where(np.abs(longitude) > 180, (longitude + 180) % 360 - 180, longitude)


def unit_vectors(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    """Earth-centred directions, with x, y and z on the last axis."""
    phi, lam = np.radians(latitude), np.radians(longitude)
    return np.stack([np.cos(phi) * np.cos(lam), np.cos(phi) * np.sin(lam), np.sin(phi)], axis=-1)


def positions_km(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    return EARTH_RADIUS_KM * unit_vectors(latitude, longitude)


@dataclass(frozen=True)
class Region:
    outline: shapely.Geometry
    """In degrees. Across the 180th meridian, longitudes run on past 180."""

    @classmethod
    def from_options(cls, bbox: Sequence[float] | None, region: Location | None) -> Self | None:
        if bbox is not None and region is not None:
            raise InputError("give --bbox or --region, not both")
        if bbox is not None:
            return cls.from_box(bbox)
        return None if region is None else cls.from_file(resolve(region))

    @classmethod
    def from_box(cls, bbox: Sequence[float]) -> Self:
        try:
            west, south, east, north = map(float, bbox)
        except (TypeError, ValueError):
            raise InputError(f"bbox must be four numbers, west south east north, not {bbox!r}") from None
        # A box may cross the 180th meridian, but one that would then span most of the globe has its sides swapped.
        crosses = east < west and east + 360 - west <= 180
        if not (-90 <= south < north <= 90 and -180 <= west <= 360 and (west < east <= west + 360 or crosses)):
            raise InputError(f"--bbox {west:g} {south:g} {east:g} {north:g} is not west south east north in degrees")
        return cls(shapely.box(west, south, east + 360 * crosses, north))

    @classmethod
    def from_file(cls, url: str) -> Self:
        import geopandas

        try:
            with local_copy(url) as path:
                shapes = geopandas.read_parquet(path) if path.suffix == ".parquet" else geopandas.read_file(path)
        except (OSError, RuntimeError, ValueError) as error:
            raise InputError(f"cannot read the region {redact(url)}: {error}") from error
        if getattr(shapes, "crs", None) is None:
            raise InputError(f"the region {redact(url)} has no coordinate system: save it with one")
        outline = shapes.to_crs("EPSG:4326").make_valid().union_all()
        if outline.area == 0:
            raise InputError(f"the region {redact(url)} holds no polygon")
        eastward = shapely.transform(outline, lambda xy: np.c_[xy[:, 0] % 360, xy[:, 1]])
        west, _, east, _ = eastward.bounds
        return cls(eastward if west < 180 < east and east - west < 180 else outline)

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        return self.outline.bounds

    def contains(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """Which points lie in the region or on its edge."""
        west = self.bounds[0]
        shapely.prepare(self.outline)
        with np.errstate(invalid="ignore"):
            return shapely.intersects_xy(self.outline, longitude - 360 * np.floor((longitude - west) / 360), latitude)

    def __str__(self) -> str:
        return " ".join(f"{side:g}" for side in self.bounds)
