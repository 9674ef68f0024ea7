"""What the classifier sees of a pixel: its bands, the texture around it, and indices."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fireproc.landcover.images import UNIT

TEXTURE_BANDS = ("B04", "B08", "B11")
TEXTURE_RADII = (2, 12)


@dataclass(frozen=True)
class Features:
    bands: tuple[str, ...]
    indices: bool = True
    """The normalised difference of every two bands, which includes NDVI, NDWI, NDBI and NBR."""
    texture: bool = True
    """The mean and spread of NDVI and of `TEXTURE_BANDS` within each of `TEXTURE_RADII`."""

    @property
    def margin(self) -> int:
        """The pixels around a window that its features depend on."""
        return max(TEXTURE_RADII) if self.texture else 0

    @property
    def pairs(self) -> np.ndarray:
        pairs = list(combinations(range(len(self.bands)), 2)) if self.indices else []
        return np.array(pairs, np.uintp).reshape(-1, 2)

    @property
    def textured(self) -> list[str]:
        if not self.texture:
            return []
        names = [band for band in TEXTURE_BANDS if band in self.bands] or [self.bands[-1]]
        return ["NDVI", *names] if {"B04", "B08"} <= set(self.bands) else names

    @property
    def plane_count(self) -> int:
        return len(self.bands) + 2 * len(TEXTURE_RADII) * len(self.textured)

    def planes(self, bands: np.ndarray, clear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From a window's bands and clear pixels with the margin: its bands and texture, and clear pixels, without."""
        from fireproc.landcover.texture import local_moments

        inner = tuple(slice(self.margin, size - self.margin) for size in clear.shape)
        planes = np.empty((self.plane_count, *clear[inner].shape), np.float32)
        planes[: len(bands)] = bands[:, *inner]
        by_name, clear = dict(zip(self.bands, bands, strict=True)), np.ascontiguousarray(clear)
        free = iter(planes[len(bands) :])
        for name in self.textured:
            if name == "NDVI":
                values = np.rint(UNIT * _normalised_difference(by_name["B08"], by_name["B04"]))
            else:
                values = np.ascontiguousarray(by_name[name])
            for radius in TEXTURE_RADII:
                local_moments(values, clear, radius, next(free), next(free))
        return planes, clear[inner]

    def table(self, pixels: np.ndarray) -> np.ndarray:
        """Rows of all the features, from rows of the planes' values."""
        first, second = self.pairs.T
        return np.hstack([pixels, _normalised_difference(pixels[:, first], pixels[:, second])])


def _normalised_difference(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first - second) / (first + second)
