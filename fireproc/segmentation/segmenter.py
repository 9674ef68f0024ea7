"""What every segmentation method offers to the `segment` job."""

from typing import NamedTuple, Protocol

import numpy as np

FLAME, SMOKE = 1, 2
CLASSES = {"flame": FLAME, "smoke": SMOKE}
"""The bit that each class sets in a mask, so that 3 is both."""
LEAST_SIDE = 5
"""An image with a shorter side, like one of a single colour, shows nothing and gets an empty mask."""


class Segmentation(NamedTuple):
    mask: np.ndarray
    """uint8 (H, W), the size of the image: the sum of the bits of each pixel's classes."""
    score: float
    """From 0 to 1, to sort an archive by "is there fire here". Scores of different methods do not compare."""
    cube: np.ndarray | None = None
    """float32 (31, h, w) spectral bands, from a method that was asked to keep them."""


class Segmenter(Protocol):
    """A method that is ready on its device. A worker builds it once."""

    def segment(self, images: np.ndarray) -> list[Segmentation]:
        """Segment upright RGB images of one size, any from 1×1 up, as uint8 (B, H, W, 3). They do not interact."""


def by_area(mask: np.ndarray, cube: np.ndarray | None = None) -> Segmentation:
    """The result of a method that has no confidence to give: its score is the share of the image that is flagged."""
    return Segmentation(mask, np.count_nonzero(mask) / mask.size, cube)
