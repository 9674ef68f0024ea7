"""Adding sub-pixel fires to a scene, mixed in radiance."""

from collections.abc import Mapping

import numpy as np

from fireproc.detection.radiance import MID_INFRARED, brightness_temperature, planck

WAVELENGTHS = {"bt07": MID_INFRARED, "bt14": 11.2, "bt15": 12.4}
FLAME_K = 800.0
SATURATION_K = 400.13

_STEFAN_BOLTZMANN = 5.670374e-8
_BLUR_PIXELS = 0.55
_AROUND = np.arange(-2, 3)


def plant_fires(
    bands: Mapping[str, np.ndarray], rows: np.ndarray, columns: np.ndarray, megawatts: np.ndarray, pixel_km2: float
) -> dict[str, np.ndarray]:
    """The bands with 800 K fires at fractional rows and columns, each blurred as the optics would."""
    burning = np.zeros(np.add(bands["bt07"].shape, 4))
    for row, column, power in zip(rows, columns, megawatts, strict=True):
        down, across = (np.exp(-0.5 * ((round(at) + _AROUND - at) / _BLUR_PIXELS) ** 2) for at in (row, column))
        share = power / (_STEFAN_BOLTZMANN * FLAME_K**4 * pixel_km2)
        burning[round(row) :, round(column) :][:5, :5] += share * np.outer(down / down.sum(), across / across.sum())
    burning = burning[2:-2, 2:-2]
    lit = np.nonzero(burning)
    planted = dict(bands)
    for role, wavelength in WAVELENGTHS.items():
        flame = planck(np.array([FLAME_K]), wavelength)
        mixed = (1 - burning[lit]) * planck(bands[role][lit], wavelength) + burning[lit] * flame
        planted[role] = bands[role].copy()
        planted[role][lit] = np.minimum(brightness_temperature(mixed, wavelength), SATURATION_K)
    return planted
