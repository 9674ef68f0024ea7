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
    points = shapely.points(offsets * km[source])
    hulls = shapely.convex_hull(shapely.multipoints(points, indices=source))
    # A compact source is drawn around its hull, which is nearly the same shape for a twentieth of the work.
    shapes = shapely.buffer(hulls, radius_km, quad_segs=4)
    for wide in np.flatnonzero(shapely.minimum_bounding_radius(hulls) > 2 * radius_km):
        discs = shapely.buffer(points[bounds[wide] : bounds[wide + 1]], radius_km[wide], quad_segs=3)
        shapes[wide] = shapely.union_all(discs)
    corners, source = shapely.get_coordinates(shapes, return_index=True)
    return shapely.set_coordinates(shapes, origin[source] + corners / km[source])
