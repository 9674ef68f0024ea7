"""The ground that a hotspot's pixel covers: a square of `pixel_km` with sides along the meridians and parallels."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.grid import KM_PER_DEGREE

DEFAULT_PIXEL_KM = 2.0
"""A Himawari pixel, for tables that do not say."""


def distinct_footprints(
    latitude: np.ndarray, longitude: np.ndarray, pixel_km: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Each different footprint, as (n, 4 corners, longitude and latitude), and each hotspot's index into them."""
    places = np.empty((len(latitude), 3))
    places[:, 0], places[:, 1], places[:, 2] = longitude, latitude, pixel_km
    places[~(places[:, 2] > 0), 2] = DEFAULT_PIXEL_KM
    # Hashing whole rows is many times faster than np.unique(axis=0).
    encoded = pc.dictionary_encode(pa.array(places.view("V24").ravel(), pa.binary(24)))
    index = encoded.indices.to_numpy()
    distinct = np.empty((len(encoded.dictionary), 3))
    distinct[index] = places
    half_height = distinct[:, 2] / 2 / KM_PER_DEGREE
    half_sides = np.stack([half_height / np.cos(np.radians(distinct[:, 1])), half_height], axis=-1)
    return distinct[:, None, :2] + half_sides[:, None] * [(-1, -1), (1, -1), (1, 1), (-1, 1)], index
