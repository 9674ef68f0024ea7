"""The ground that a source covers: all that lies within its radius of one of its core places."""

import numpy as np
import shapely

from fireproc.grid import KM_PER_DEGREE


def footprints(latitude: np.ndarray, longitude: np.ndarray, bounds: np.ndarray, radius_km: np.ndarray) -> np.ndarray:
    """One shape in degrees for each run of cores between two `bounds`."""
    source = np.repeat(np.arange(len(radius_km)), np.diff(bounds))
    origin = np.c_[longitude, latitude][bounds[:-1]]
    km = KM_PER_DEGREE * np.c_[np.maximum(np.cos(np.radians(origin[:, 1])), 0.01), np.ones(len(origin))]
    offsets = (np.c_[longitude, latitude] - origin[source] + 180) % 360 - 180
    shapes = shapely.buffer(shapely.multipoints(offsets * km[source], indices=source), radius_km, quad_segs=4)
    corners, source = shapely.get_coordinates(shapes, return_index=True)
    return shapely.set_coordinates(shapes, origin[source] + corners / km[source])
