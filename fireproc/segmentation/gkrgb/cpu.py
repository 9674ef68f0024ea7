"""GK-RGB on a CPU, and the steps that a card shares with it."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np

from fireproc.segmentation.gkrgb.kernels import cluster_centres, colour_histogram, nearest_is_flame
from fireproc.segmentation.gkrgb.settings import GkRgb
from fireproc.segmentation.segmenter import Segmentation, by_area

RUNS = 6
_FIXED_POINT = 64
"""Steps to a grey level in a centre: the most that keeps `flame_planes` within 32 bits."""


def has_flame_colour(rgb: Any, red_threshold: int) -> Any:
    """Equations 1 and 2 of the paper, on an array or a tensor of (…, 3) colours."""
    red, green, blue = rgb[..., 0], rgb[..., 1], rgb[..., 2]
    return (red > green) & (green > blue) & (red >= red_threshold)


def flame_planes(histogram: np.ndarray, settings: GkRgb) -> tuple[np.ndarray, int]:
    """A plane (r, g, b, offset) for each cluster, those of flame first, and how many those are.

    The nearest centre c to a colour p is the one with the highest 2p·c − c·c. In integers, every device agrees on it.
    """
    centres = cluster_centres(histogram, _draws(settings.clusters))
    flame = has_flame_colour(centres.round(), settings.red_threshold)
    fixed = (centres[np.argsort(~flame)] * _FIXED_POINT).round()
    return np.column_stack([2 * _FIXED_POINT * fixed, -(fixed**2).sum(1)]).astype(np.int32), int(flame.sum())


@cache
def _draws(clusters: int) -> np.ndarray:
    return np.random.RandomState(0).random_sample((RUNS, clusters))  # the one generator that NumPy never changes


@dataclass(frozen=True)
class CpuGkRgb:
    settings: GkRgb

    def segment(self, images: np.ndarray) -> list[Segmentation]:
        return [by_area(self._mask(rgb)) for rgb in images]

    def _mask(self, rgb: np.ndarray) -> np.ndarray:
        rgb = cv2.GaussianBlur(rgb, (5, 5), 0) if self.settings.gaussian else np.array(rgb, order="C")
        if not self.settings.k_means:
            return has_flame_colour(rgb, self.settings.red_threshold).view(np.uint8)
        planes, flames = flame_planes(colour_histogram(rgb.ravel()), self.settings)
        if not flames:
            return np.zeros(rgb.shape[:2], np.uint8)
        return nearest_is_flame(rgb.reshape(len(rgb), -1), planes, flames)
