"""Telling, without labels, when a model may have missed the forest in an image.

A model that is moved to other ground or another season calls the forest something else, and does so with confidence.
What gives it away is that much of the image is unlike all of its training pixels, and hardly any is like its forest.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import shapely
from rasterio.windows import Window

from fireproc.landcover.classes import CLASSES, NO_DATA
from fireproc.landcover.grids import Grid, window_box

FOREST = CLASSES["forest"]
NOISE = 0.03
"""The least spread of a class in log reflectance, so that a few even fields do not make all else strange."""
FAMILIAR_PERCENTILE = 95
STRANGE_SHARE, STRANGE_TO_FOREST = 0.15, 10
"""An image is doubted above this share of strange pixels, if they are also this many times its familiar forest."""
DOUBTED_SHARE = 0.1
"""Of a window's pixels, from doubted images."""
STRIDE = 8


@dataclass(frozen=True)
class Signatures:
    """Each class's training pixels as a normal distribution of log reflectance. Forest comes first."""

    means: list[list[float]]
    whitenings: list[list[list[float]]]
    reach: float
    """The Mahalanobis distance from some class within which a pixel is familiar."""

    @classmethod
    def fit(cls, bands: np.ndarray, codes: np.ndarray) -> Self:
        """From a row of reflectances for each pixel."""
        means, whitenings = [], []
        for code in sorted(np.unique(codes), key=lambda code: code != FOREST):
            logs = np.log(bands[codes == code], dtype=float)
            covariance = np.cov(logs.T, bias=True) + NOISE**2 * np.eye(logs.shape[1])
            means.append(logs.mean(axis=0).round(5).tolist())
            whitenings.append(np.linalg.cholesky(np.linalg.inv(covariance)).round(5).tolist())
        nearest = cls(means, whitenings, 0).distances(bands).min(axis=0)
        return cls(means, whitenings, round(float(np.percentile(nearest, FAMILIAR_PERCENTILE)), 5))

    def distances(self, bands: np.ndarray) -> np.ndarray:
        """Of each pixel from each class, as (class, pixel)."""
        offsets = np.log(bands) - np.array(self.means, np.float32)[:, None]
        return np.linalg.norm(offsets @ np.array(self.whitenings, np.float32), axis=-1)

    def count(self, bands: np.ndarray, codes: np.ndarray) -> list[int]:
        """Of rows of pixels and their mapped classes: all, the familiar forest, and the strange that are not forest."""
        near, forest = self.distances(bands) <= self.reach, codes == FOREST
        return [len(codes), int(np.sum(forest & near[0])), int(np.sum(~forest & ~near.any(axis=0)))]

    def survey(self, planes: np.ndarray, codes: np.ndarray) -> list[int]:
        """`count`, for a sample of a classified window."""
        bands, codes = planes[: len(self.means[0]), ::STRIDE, ::STRIDE], codes[::STRIDE, ::STRIDE]
        return self.count(bands[:, codes != NO_DATA].T, codes[codes != NO_DATA])


def is_doubtful(counts: Sequence[int]) -> bool:
    pixels, familiar_forest, strange = counts
    return strange > max(STRANGE_SHARE * pixels, STRANGE_TO_FOREST * familiar_forest)


@dataclass
class Doubts:
    """The surveys of a map's windows, each by the image's name."""

    windows: list[tuple[Window, Mapping[str, Sequence[int]]]] = field(default_factory=list)

    def images(self) -> list[str]:
        surveys = defaultdict(list)
        for name, counts in (pair for _, by_image in self.windows for pair in by_image.items()):
            surveys[name].append(counts)
        return sorted(name for name, counts in surveys.items() if is_doubtful(np.sum(counts, axis=0)))

    def outline(self, grid: Grid) -> str | None:
        """The ground that rests on doubted images, as WKT in the map's coordinate system."""
        doubted = set(self.images())
        boxes = [
            window_box(window)
            for window, by_image in self.windows
            if sum(counts[0] * ((name in doubted) - DOUBTED_SHARE) for name, counts in by_image.items()) > 0
        ]
        return grid.from_pixels(shapely.union_all(boxes).simplify(0)).wkt if boxes else None
