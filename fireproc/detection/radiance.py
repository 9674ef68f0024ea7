"""Planck's law and fire radiative power. Radiances are in W/(m² sr µm), wavelengths in µm, temperatures in K."""

import numpy as np

MID_INFRARED = 3.89
_C1 = 1.191042e8
_C2 = 14387.77
_POWER_PER_RADIANCE = 17.7
"""Wooster's σ/a for the 3.9 µm band, µm·sr."""


def planck(temperature: np.ndarray, wavelength: float = MID_INFRARED) -> np.ndarray:
    radiance = (_C2 / wavelength) / temperature
    np.exp(radiance, out=radiance)
    radiance -= 1
    return np.divide(_C1 / wavelength**5, radiance, out=radiance)


def brightness_temperature(radiance: np.ndarray, wavelength: float = MID_INFRARED) -> np.ndarray:
    return _C2 / wavelength / np.log1p(_C1 / wavelength**5 / radiance)


def fire_power(fire_radiance: np.ndarray, area_km2: np.ndarray) -> np.ndarray:
    """Radiative power in MW at the top of the atmosphere: area × σ/a × (L7 − background L7) (Wooster et al. 2005)."""
    return area_km2 * _POWER_PER_RADIANCE * fire_radiance
