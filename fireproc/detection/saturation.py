"""Telling a saturated fire from bad lines and areas that carry the 3.9 µm band's top value."""

import numpy as np

from fireproc.detection.arrays import Pixels

_SATURATED_K = 399.5
_LARGEST_SURE_FIRE = 7  # pixels across; anything smaller gets the benefit of the doubt
_GLOW_K = 25.0
_WARMING_K = 5.0
_HOTTEST_BT14_K = 400.0


def bad_saturation(pixels: Pixels) -> np.ndarray | None:
    """The saturated pixels that are no fire, or None if nothing is saturated.

    A fire that saturates a long stretch also warms the 11 µm band there, or, through the blur of the optics, lights
    the pixels around it. A bad line does neither.
    """
    saturated = pixels.bt07 > _SATURATED_K
    if not saturated.any():
        return None
    from scipy import ndimage

    bad = np.zeros_like(saturated)
    patches, _ = ndimage.label(saturated)
    for number, box in enumerate(ndimage.find_objects(patches), start=1):
        if max(side.stop - side.start for side in box) <= _LARGEST_SURE_FIRE:
            continue
        around = tuple(slice(max(side.start - 1, 0), side.stop + 1) for side in box)
        bt07, bt14, patch = pixels.bt07[around], pixels.bt14[around], patches[around] == number
        rim = ndimage.binary_dilation(patch) & ~patch
        inside = _median(bt14[patch])
        glows = _median(bt07[rim]) > 320 and _median((bt07 - bt14)[rim]) > _GLOW_K
        warms = _median(bt14[rim]) + _WARMING_K < inside < _HOTTEST_BT14_K
        if not (glows or warms):
            bad[around] |= patch
    return bad


def _median(values: np.ndarray) -> float:
    measured = values[~np.isnan(values)]
    return float(np.median(measured)) if measured.size else np.nan
