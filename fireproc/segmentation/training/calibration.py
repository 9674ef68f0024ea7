"""Choosing the band and threshold for a class from labelled photos, where the MST++ paper chose them by eye."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.optimize import minimize

from fireproc.segmentation.bands import WAVELENGTHS, BandRule, band_statistics

LEVELS = np.linspace(0, 1, 256)
LIMIT_COST = 0.002
SIDES: tuple[Literal["above", "below"], ...] = ("above", "below")


class Survey(NamedTuple):
    """All that calibration needs to know of one photo."""

    ious: np.ndarray
    """(band, side, level): the IoU that each threshold gives."""
    statistics: np.ndarray
    """(band, statistic), from `band_statistics`."""


def survey(bands: np.ndarray, truth: np.ndarray) -> Survey:
    """Try every threshold on float32 (band, H, W) values from 0 to 1, against a boolean mask that is not empty."""
    ious = []
    for band in bands:
        steps = np.ceil(band * (len(LEVELS) - 1)).astype(np.uint8)
        hits, flagged = (np.bincount(part, minlength=len(LEVELS)).cumsum() for part in (steps[truth], steps.ravel()))
        hits, flagged, real = np.array([hits[-1] - hits, hits]), np.array([truth.size - flagged, flagged]), hits[-1]
        ious.append(hits / (flagged + real - hits))
    return Survey(np.array(ious, np.float32), np.array([band_statistics(band) for band in bands]))


def calibrate(surveys: Sequence[Survey], adaptive: bool = True) -> tuple[BandRule, float]:
    """The rule with the highest mean IoU on the surveyed photos, and that IoU."""
    ious, statistics = (np.array(part) for part in zip(*surveys, strict=True))
    fits = [
        _fit(BandRule(WAVELENGTHS[band], 0, side), ious[:, band, place], statistics[:, band], adaptive)
        for band in range(ious.shape[1])
        for place, side in enumerate(SIDES)
    ]
    return max(fits, key=lambda fit: fit[1])


def _fit(rule: BandRule, ious: np.ndarray, statistics: np.ndarray, adaptive: bool) -> tuple[BandRule, float]:
    means = ious.mean(0)
    fixed = replace(rule, threshold=float(LEVELS[means.argmax()])), float(means.max())
    if not adaptive:
        return fixed
    terms = np.column_stack([np.ones(len(statistics)), statistics])

    def mean_iou(levels: np.ndarray) -> float:
        # Interpolated between the surveyed levels, so that the search has a slope to follow.
        places = levels.clip(0, 1) * (len(LEVELS) - 1)
        lower = np.minimum(places.astype(int), len(LEVELS) - 2)
        below, above = np.take_along_axis(ious, lower[:, None] + [0, 1], axis=1).T
        return float(np.mean(below + (places - lower) * (above - below)))

    start = np.array([fixed[0].threshold, 0, 0, 0, 0])
    simplex = np.vstack([start, start + 0.2 * np.eye(len(start))])
    options = {"initial_simplex": simplex, "xatol": 1e-3, "fatol": 1e-5}
    weights = minimize(lambda guess: -mean_iou(terms @ guess), start, method="Nelder-Mead", options=options).x.round(4)
    # The strictest limit that costs next to nothing, so that a dark frame is not flagged for its own noise.
    stricter, limits = (np.maximum, LEVELS[::-1]) if rule.side == "above" else (np.minimum, LEVELS)
    limited = np.array([mean_iou(stricter(terms @ weights, limit)) for limit in limits])
    chosen = np.argmax(limited >= limited.max() - LIMIT_COST)
    threshold, otsu, mean, spread, peak, limit = map(float, (*weights, limits[chosen].round(4)))
    adapted = replace(rule, threshold=threshold, otsu=otsu, mean=mean, spread=spread, peak=peak, limit=limit)
    return max(fixed, (adapted, float(limited[chosen])), key=lambda fit: fit[1])
