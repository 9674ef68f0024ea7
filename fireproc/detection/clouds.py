"""The cloud mask of equation 1 in the paper, which is MODIS's."""

import numba
import numpy as np

from fireproc.detection.arrays import Pixels

UNSEEN, CLOUD, CLEAR = 0, 1, 2
COLD_CLOUD_K = 265.0
_LOWEST_SUN = 0.2  # below this cosine, haze and not the ground sets the reflectance


def sky_state(pixels: Pixels, correct_for_sun: bool) -> np.ndarray:
    """`CLEAR`, `CLOUD` or, where a band has no value, `UNSEEN`."""
    state = np.empty(pixels.bt07.shape, np.uint8)
    _classify(tuple(image.ravel() for image in pixels[:6]), _LOWEST_SUN if correct_for_sun else 1.0, state.ravel())
    return state


@numba.njit(nogil=True, cache=True)
def _classify(images: tuple[np.ndarray, ...], lowest_sun: float, state: np.ndarray) -> None:
    bt07, bt14, bt15, red, nir, cos_sun = images
    for i in range(state.size):
        albedo = red[i] + nir[i]
        sun = max(cos_sun[i], np.float32(lowest_sun))
        bright, pale = albedo > np.float32(0.9) * sun, albedo > np.float32(0.7) * sun
        cloud = bright | (bt15[i] < np.float32(COLD_CLOUD_K)) | (pale & (bt15[i] < np.float32(285)))
        state[i] = UNSEEN if np.isnan(bt07[i] + bt14[i] + bt15[i] + albedo) else CLOUD if cloud else CLEAR
