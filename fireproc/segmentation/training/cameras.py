"""Rendering a spectral cube as an ordinary photo: camera curves, white balance, a colour matrix and sRGB gamma."""

import json

import numpy as np

from fireproc.errors import InputError
from fireproc.segmentation.bands import WAVELENGTHS
from fireproc.store.files import Locations, read_bytes, redact
from fireproc.store.listing import list_files

# The CIE 1931 observer as two-sided Gaussians (Wyman, Sloan and Shirley, 2013): height, centre, left and right σ.
_OBSERVER_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])
_SMOOTHNESS_NM = 150
_BANDS = np.array(WAVELENGTHS)


def read_cameras(locations: Locations | None) -> list[np.ndarray]:
    """For each rawtoaces JSON file, the (3, 31) matrix from a spectrum to linear sRGB; with none, the eye's."""
    if not locations:
        return [_observer()]
    entries = list_files(locations, lambda name: name.lower().endswith(".json"))
    if not entries:
        raise InputError("found no cameras: name .json files of sensitivities, as rawtoaces-data has them")
    return [_read_camera(entry.url) for entry in entries]


def render(cube: np.ndarray, camera: np.ndarray) -> np.ndarray:
    """A (31, H, W) cube as a uint8 (H, W, 3) photo. A flat spectrum of 1 is white."""
    linear = np.tensordot(cube, camera, (0, 1)).clip(0, 1)
    encoded = np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return (255 * encoded).round().astype(np.uint8)


def _read_camera(url: str) -> np.ndarray:
    try:
        spectral = json.loads(read_bytes(url))["spectral_data"]
        table = np.array(sorted([float(nm), *values] for nm, values in spectral["data"]["main"].items()), float)
        if table.shape[1] != 4 or not np.isfinite(table).all():
            raise ValueError("each wavelength needs three numbers")
        if table[0, 0] > _BANDS[0] or table[-1, 0] < _BANDS[-1]:
            raise ValueError("it does not span 400 to 700 nm")
        return _colour_corrected(np.array([np.interp(_BANDS, table[:, 0], curve) for curve in table.T[1:]]))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{redact(url)} is not a camera's sensitivities in rawtoaces JSON: {cause}") from error


def _colour_corrected(curves: np.ndarray) -> np.ndarray:
    """The mix of a sensor's three curves that is nearest to sRGB on smooth spectra, as a camera's own is."""
    covariance = np.exp(-np.abs(_BANDS - _BANDS[:, None]) / _SMOOTHNESS_NM)
    matrix = np.linalg.solve(curves @ covariance @ curves.T, curves @ covariance @ _observer().T).T
    return _white_balanced(matrix @ curves)


def _observer() -> np.ndarray:
    def lobe(height: float, centre: float, left: float, right: float) -> np.ndarray:
        return height * np.exp(-0.5 * ((_BANDS - centre) / np.where(centre > _BANDS, left, right)) ** 2)

    return _white_balanced(_XYZ_TO_SRGB @ [sum(lobe(*shape) for shape in lobes) for lobes in _OBSERVER_LOBES])


def _white_balanced(camera: np.ndarray) -> np.ndarray:
    return (camera / camera.sum(1, keepdims=True)).astype(np.float32)
