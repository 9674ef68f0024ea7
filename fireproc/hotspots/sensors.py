"""How sharply each sensor places a hotspot."""

import numpy as np
import pyarrow as pa

from fireproc.hotspots.daily import row_counts

NADIR_PIXEL_KM = {"viirs": 0.375, "modis": 1.0, "ahi": 2.0, "abi": 2.0}
POLAR = ("viirs", "modis")
UNKNOWN_PIXEL_KM = 1.0
COARSE_KM = 1.5
"""From this pixel size up, a sensor is taken to be geostationary."""


def sensor_groups(hotspots: pa.Table) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The table's sensors, finest first; the scale of each in km; and the number of each row's sensor.

    A polar sensor sees a place from a new angle each time, so its scale is its pixel at nadir. Any other's is its
    usual pixel in the table.
    """
    encoded = hotspots["sensor"].fill_null("unknown").dictionary_encode().combine_chunks()
    names, which = encoded.dictionary.to_pylist(), encoded.indices.to_numpy()
    scales = []
    for number, name in enumerate(names):
        usual = None if name in POLAR else _mean_pixel_km(hotspots, which == number)
        scales.append(round(usual, 2) if usual else NADIR_PIXEL_KM.get(name, UNKNOWN_PIXEL_KM))
    order = np.array(sorted(range(len(names)), key=lambda number: (scales[number], names[number])), int)
    return [names[number] for number in order], np.array(scales)[order], np.argsort(order).astype(np.int16)[which]


def _mean_pixel_km(hotspots: pa.Table, wanted: np.ndarray) -> float | None:
    sizes = hotspots["pixel_km"].to_numpy()
    known = wanted & ~np.isnan(sizes)
    return float(np.average(sizes[known], weights=row_counts(hotspots)[known])) if known.any() else None


def reach_km(scale_km: np.ndarray | float) -> np.ndarray:
    """How far from a source its hotspots fall.

    A geostationary sensor's pixels never move, so the eight around the source's own must be within reach.
    """
    return scale_km * np.where(np.asarray(scale_km) >= COARSE_KM, 1.5, 1.0)


def pixel_sizes(hotspots: pa.Table) -> np.ndarray:
    """Each hotspot's pixel size in km; its sensor's scale where the table gives none."""
    _, scales, which = sensor_groups(hotspots)
    given = hotspots["pixel_km"].to_numpy()
    return np.where(given > 0, given, scales[which])
