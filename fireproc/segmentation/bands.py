"""Segmenting by one spectral band and a threshold."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from fireproc.errors import InputError

WAVELENGTHS = tuple(range(400, 701, 10))
"""Of a cube's bands, in nm."""


@dataclass(frozen=True)
class BandRule:
    """Flag the pixels on one side of a level in one band, whose values run from 0 to 1.

    The level is `threshold` plus a weighted sum of the band's statistics in each image; with no weights it is fixed.
    """

    wavelength: int
    threshold: float
    side: Literal["above", "below"] = "above"
    otsu: float = 0.0
    """Weight of Otsu's threshold."""
    mean: float = 0.0
    spread: float = 0.0
    """Weight of the standard deviation."""
    peak: float = 0.0
    """Weight of the greatest value."""
    limit: float | None = None
    """The level is never looser than this, so that an image with nothing in it can stay empty."""

    def __post_init__(self) -> None:
        if self.wavelength not in WAVELENGTHS:
            raise InputError(f"there is no band at {self.wavelength} nm: use 400, 410 … 700")

    @property
    def index(self) -> int:
        return WAVELENGTHS.index(self.wavelength)

    def level(self, statistics: np.ndarray) -> float:
        """The threshold for a band with these `band_statistics`."""
        level = self.threshold + float(statistics @ (self.otsu, self.mean, self.spread, self.peak))
        return level if self.limit is None else (max if self.side == "above" else min)(level, self.limit)

    def flag(self, band: np.ndarray, size: tuple[int, int] | None = None) -> np.ndarray:
        """The boolean mask of a float32 band, first enlarged to the (height, width) `size` if one is given."""
        level = self.level(band_statistics(band))
        if size:
            band = cv2.resize(band, size[::-1])
        return band > level if self.side == "above" else band < level


def band_statistics(band: np.ndarray) -> np.ndarray:
    """Otsu's threshold, the mean, the standard deviation and the greatest value."""
    otsu, _ = cv2.threshold(cv2.convertScaleAbs(band, alpha=255), 0, 1, cv2.THRESH_OTSU)
    return np.array([(otsu + 0.5) / 255, band.mean(), band.std(), band.max()])
