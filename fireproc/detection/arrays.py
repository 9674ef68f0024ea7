"""What a detector takes and gives."""

from typing import NamedTuple

import numpy as np

NIGHT_COS_SUN = float(np.cos(np.radians(85)))
"""It is night where the sun is within 5° of the horizon, or below it."""


class Pixels(NamedTuple):
    """Equally shaped, contiguous images. All but `land` are float32, with NaN where there is no measurement."""

    bt07: np.ndarray
    """Brightness temperature at 3.9 µm, K."""
    bt14: np.ndarray
    """At 11.2 µm."""
    bt15: np.ndarray
    """At 12.4 µm."""
    red: np.ndarray
    """Albedo at 0.64 µm: reflectance times the cosine of the solar zenith angle, as a fraction. Zero at night."""
    nir: np.ndarray
    """At 0.86 µm."""
    cos_sun: np.ndarray
    """Cosine of the solar zenith angle."""
    land: np.ndarray
    """True where a fire is looked for."""


class Hits(NamedTuple):
    """One value for each fire pixel. The background figures are NaN where it had no usable neighbours."""

    row: np.ndarray
    column: np.ndarray
    radiance: np.ndarray
    """The fire's own radiance at 3.9 µm, W/(m² sr µm)."""
    confidence: np.ndarray
    background_bt07: np.ndarray
    background_bt07_spread: np.ndarray
    background_difference: np.ndarray
    background_difference_spread: np.ndarray
    background_pixels: np.ndarray

    def select(self, which: np.ndarray) -> "Hits":
        return Hits(*(values[which] for values in self))
