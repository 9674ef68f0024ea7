"""Finding the known place nearest to each of many hotspots."""

import numpy as np
from scipy.spatial import KDTree

from fireproc.grid import EARTH_RADIUS_KM, unit_vectors

CHUNK = 2**20


def positions_km(latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
    return EARTH_RADIUS_KM * unit_vectors(latitude, longitude)


class PlaceIndex:
    def __init__(self, latitude: np.ndarray, longitude: np.ndarray) -> None:
        self.tree = KDTree(positions_km(latitude, longitude), balanced_tree=False)

    def nearest(self, latitude: np.ndarray, longitude: np.ndarray, within_km: float) -> tuple[np.ndarray, np.ndarray]:
        """The number of the nearest place and its distance in km; -1 and infinity where there is none so close."""
        place, distance = np.full(len(latitude), -1, np.int32), np.full(len(latitude), np.inf, np.float32)
        for start in range(0, len(latitude) if self.tree.n else 0, CHUNK):
            rows = slice(start, start + CHUNK)
            points = positions_km(latitude[rows], longitude[rows])
            distance[rows], found = self.tree.query(points, distance_upper_bound=within_km)
            place[rows] = np.where(found < self.tree.n, found, -1)
        return place, distance
