"""Finding the known place nearest to each of many hotspots."""

from itertools import product

import numpy as np
from scipy.spatial import KDTree

from fireproc.grid import KM_PER_DEGREE, positions_km

CHUNK = 2**20
MAP_DEGREES = 0.04


class PlaceIndex:
    def __init__(self, latitude: np.ndarray, longitude: np.ndarray) -> None:
        self.latitude, self.longitude = latitude, longitude
        self.tree = KDTree(positions_km(latitude, longitude), balanced_tree=False)

    def nearest(self, latitude: np.ndarray, longitude: np.ndarray, within_km: float) -> tuple[np.ndarray, np.ndarray]:
        """The number of the nearest place and its distance in km; -1 and infinity where there is none so close."""
        place, distance = np.full(len(latitude), -1, np.int32), np.full(len(latitude), np.inf, np.float32)
        near = np.flatnonzero(self._may_be_near(latitude, longitude, within_km)) if self.tree.n else place[:0]
        for start in range(0, len(near), CHUNK):
            rows = near[start : start + CHUNK]
            points = positions_km(latitude[rows], longitude[rows])
            distance[rows], found = self.tree.query(points, distance_upper_bound=within_km)
            place[rows] = np.where(found < self.tree.n, found, -1)
        return place, distance

    def _may_be_near(self, latitude: np.ndarray, longitude: np.ndarray, within_km: float) -> np.ndarray:
        """A look-up in a coarse map of the places, which spares most hotspots the search."""
        height = within_km / KM_PER_DEGREE
        width = height / np.cos(np.radians(min(np.abs(self.latitude).max() + height, 89.9)))
        rows, columns = (
            max(1, int(span / max(1.01 * side, MAP_DEGREES))) for span, side in ((180, height), (360, width))
        )

        def cell(y: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return ((y + 90) * (rows / 180)).astype(np.int32), ((x + 180) * (columns / 360)).astype(np.int32)

        marked = np.zeros((rows + 2, columns + 1), bool)
        row, column = cell(self.latitude, self.longitude)
        for north, east in product((-1, 0, 1), repeat=2):
            marked[row + north, (column + east) % columns] = True
        marked[:, -1] = marked[:, 0]  # longitude 180
        return marked[cell(latitude, longitude)]
