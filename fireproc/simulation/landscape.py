"""A made-up landscape: land cover, relief and how they look from space."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from fireproc.landcover.classes import CLASSES
from fireproc.scenes.raster import Raster

FOREST, GRASSLAND, CROPLAND, IMPERVIOUS, BARREN, WATER = CLASSES.values()

# Reflectance in red, near infrared and at 3.9 µm, and the warming in K under an overhead sun.
_SURFACES = {
    FOREST: (0.05, 0.28, 0.03, 9.0),
    GRASSLAND: (0.09, 0.30, 0.07, 13.0),
    CROPLAND: (0.10, 0.32, 0.08, 14.0),
    IMPERVIOUS: (0.15, 0.20, 0.11, 18.0),
    BARREN: (0.22, 0.28, 0.18, 20.0),
    WATER: (0.04, 0.02, 0.01, 2.0),
}
_MAP_SIDE = 1000


def smooth_noise(rng: np.random.Generator, shape: tuple[int, ...], *scales: float) -> np.ndarray:
    """A field of unit variance that wraps at its edges, with features of these sizes in pixels."""
    field = sum(scale**1.5 * ndimage.gaussian_filter(rng.normal(size=shape), scale, mode="wrap") for scale in scales)
    return ((field - np.mean(field)) / np.std(field)).astype(np.float32)


@dataclass(frozen=True)
class Landscape:
    raster: Raster
    classes: np.ndarray
    """Land cover, on a grid that is a whole number of times finer than the raster."""
    shares: dict[int, np.ndarray]
    """Of each class in each pixel."""
    surface: np.ndarray
    """The four values of `_SURFACES` for each pixel, stacked."""
    elevation_km: np.ndarray

    @classmethod
    def generate(cls, raster: Raster, rng: np.random.Generator) -> Self:
        relief, patches = smooth_noise(rng, raster.shape, 2, 9), smooth_noise(rng, raster.shape, 2)
        factor = max(_MAP_SIDE // max(raster.shape), 1)
        height, patch = (
            ndimage.zoom(each, factor, order=1, mode="nearest", grid_mode=True) for each in (relief, patches)
        )
        lake, valley, hill, summit = np.quantile(height, [0.02, 0.25, 0.94, 0.985])
        classes = np.select(
            [height < lake, (height < valley) & (patch > 1.3), height < valley, height > summit, height > hill],
            [WATER, IMPERVIOUS, CROPLAND, BARREN, GRASSLAND],
            FOREST,
        ).astype(np.uint8)
        blocks = classes.reshape(raster.rows, factor, raster.columns, factor)
        shares = {code: (blocks == code).mean(axis=(1, 3)) for code in _SURFACES}
        surface = np.sum([np.multiply.outer(values, shares[code]) for code, values in _SURFACES.items()], axis=0)
        surface *= 1 + 0.08 * np.stack([smooth_noise(rng, raster.shape, 0.6) for _ in range(4)])
        return cls(raster, classes, shares, surface.astype(np.float32), 0.25 * (relief - relief.min()))

    def deep_in(self, code: int, pixels: int) -> np.ndarray:
        """Pixels with nothing but this class for `pixels` around."""
        return ndimage.minimum_filter(self.shares[code], 2 * pixels + 1, mode="constant") == 1

    @property
    def bounds(self) -> tuple[float, float, float, float]:
        west, south, east, north = self.raster.extent()
        half = self.raster.x_step / 2
        return west - half, south - half, east + half, north + half
