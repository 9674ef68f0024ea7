"""The default detector: a fire is 3.9 µm radiance that nothing else in the scene explains.

Radiances are in W/(m² sr µm). docs/detection.md gives the reasons for the constants.
"""

from collections.abc import Callable

import numpy as np

from fireproc.detection import background as fit
from fireproc.detection.arrays import NIGHT_COS_SUN, Hits, Pixels
from fireproc.detection.clouds import CLEAR, CLOUD, sky_state
from fireproc.detection.parameters import DetectionParameters
from fireproc.detection.radiance import planck
from fireproc.detection.saturation import bad_saturation

SUNLIGHT = 3.05
"""The radiance of a white surface under an overhead sun."""
SUNLIT_CLOUD_K = 300.0
"""By day, a cloud no warmer than this at 3.9 µm is not searched for a fire beneath it."""

_CERTAIN_K = 320.0
_BEST_REFLECTOR = 0.5  # above the 3.9 µm reflectance of any sand or cloud
_HIDDEN_HEAT = 0.4  # humid air can make the ground look 9 K cooler at 11 µm than at 3.9 µm
_PER_ALBEDO = 2.0  # cloud and bare ground reflect up to two thirds as well at 3.9 µm as in red
_PER_KELVIN = 0.007  # a fire hardly moves 11 µm: a cooler pixel holds cloud, and a warmer one hot ground
_AMONG_CLOUDS = 0.06
_GLINT_DEGREES = 15.0
_GLINT_BRIGHTENING = 0.02

GlintAngles = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""For rows and columns, the degrees between the line of sight and the sun's mirror image."""


def detect_default(pixels: Pixels, glint: GlintAngles, parameters: DetectionParameters) -> tuple[Hits, np.ndarray]:
    """The fire pixels on land, and which pixels were clear land."""
    state = sky_state(pixels, correct_for_sun=True)
    if (bad := bad_saturation(pixels)) is not None:
        state *= ~bad
    cloud, clear = state == CLOUD, (state == CLEAR) & pixels.land
    night = pixels.cos_sun <= NIGHT_COS_SUN
    seen = clear | (cloud & pixels.land)
    tested = clear | (seen & (night | (pixels.bt07 > SUNLIT_CLOUD_K)))
    emitted = planck(pixels.bt14)
    excess = planck(pixels.bt07) - emitted
    sun = np.maximum(pixels.cos_sun, 0)
    # The most that ground or cloud this bright gives. What is above it is no background, whatever else it may be.
    natural = 0.15 + _HIDDEN_HEAT * emitted + SUNLIGHT * np.minimum(0.1 * sun + pixels.red, _BEST_REFLECTOR * sun)
    usable = seen & (excess <= natural)
    floor = np.where(night, np.float32(parameters.night_floor), np.float32(parameters.day_floor))

    allowances = (np.float32(_PER_ALBEDO), np.float32(_PER_KELVIN))
    places = fit.find_candidates(excess, pixels.red, pixels.bt14, tested, usable, 0.7 * floor, allowances)
    bands = tuple(band.ravel() for band in pixels[:5])
    fits = fit.fit_backgrounds(
        places, excess.shape[1], excess.ravel(), bands, usable.ravel(), cloud.ravel(), floor.ravel()
    )
    own = excess.take(places)
    # How many times over a pixel passes: the weaker of the contextual tests, or else a test that needs no context.
    with np.errstate(divide="ignore", invalid="ignore"):
        significance = fits[:, fit.RESIDUAL] / (parameters.sigmas * fits[:, fit.ERROR])
    contextual = np.minimum(_unexplained(fits) / floor.take(places), significance)
    impossible = 0.5 + _HIDDEN_HEAT * emitted.take(places) + SUNLIGHT * _BEST_REFLECTOR * sun.take(places)
    certain = own / impossible * (pixels.bt07.take(places) > _CERTAIN_K)
    # On an islet, or in the middle of a vast fire.
    alone = own / (1.3 * natural.take(places)) * (np.isnan(fits[:, fit.RESIDUAL]) & clear.take(places))
    strength = np.fmax(contextual, np.maximum(certain, alone))

    fire = strength > 1
    row, column = np.divmod(places[fire], excess.shape[1])
    fits, own, strength = fits[fire], own[fire], strength[fire]
    hits = Hits(
        row,
        column,
        _fire_radiance(row, column, fits, own, seen),
        100 * (1 - 0.5 / strength**2),
        *fits[:, fit.STATISTICS : fit.NEIGHBOURS].T,
    )
    return hits.select(~_is_glint(hits, fits, pixels, glint)), clear


def _unexplained(fits: np.ndarray) -> np.ndarray:
    """The residual, less all that a small cloud or a patch of bright or hot ground could add to it."""
    return (
        np.minimum(fits[:, fit.RESIDUAL], fits[:, fit.CONTRAST])
        - _PER_ALBEDO * np.maximum(fits[:, fit.BRIGHTENING], 0)
        - _PER_KELVIN * np.abs(fits[:, fit.WARMING])
        - _AMONG_CLOUDS * fits[:, fit.CLOUD_SHARE]
    )


def _fire_radiance(
    row: np.ndarray, column: np.ndarray, fits: np.ndarray, excess: np.ndarray, seen: np.ndarray
) -> np.ndarray:
    """Each hit's own radiance, and its share of what the optics spread into neighbours that are no hits.

    Without that share a small fire would show half of its power.
    """
    own = np.where(fits[:, fit.RESIDUAL] > 0, fits[:, fit.RESIDUAL], excess)
    rows = (row[:, None] + np.repeat([-1, 0, 1], 3)).clip(0, seen.shape[0] - 1)
    columns = (column[:, None] + np.tile([-1, 0, 1], 3)).clip(0, seen.shape[1] - 1)
    around = rows * seen.shape[1] + columns
    places, which, sharers = np.unique(around, return_inverse=True, return_counts=True)
    free = seen.take(places)
    free[which[:, 4]] = False
    spill = fits[:, fit.NEIGHBOURS :].clip(-own[:, None], own[:, None]) * (free / sharers)[which]
    return own + np.maximum(np.nansum(spill, axis=1), 0)


def _is_glint(hits: Hits, fits: np.ndarray, pixels: Pixels, glint: GlintAngles) -> np.ndarray:
    """Water, glass and metal mirror the sun in every band, and unlike a large fire leave 11 µm as it was."""
    suspects = ~(fits[:, fit.BRIGHTENING] <= _GLINT_BRIGHTENING) & ~(fits[:, fit.WARMING] > 3)
    suspects &= pixels.cos_sun[hits.row, hits.column] > NIGHT_COS_SUN
    if suspects.any():
        suspects[suspects] = glint(hits.row[suspects], hits.column[suspects]) < _GLINT_DEGREES
    return suspects
