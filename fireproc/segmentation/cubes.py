"""Spectral cubes on disk: ARAD_1K `.mat` files, CAVE folders of one PNG a band, and NetCDF."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from fireproc.errors import InputError, UnreadableFileError
from fireproc.segmentation.bands import WAVELENGTHS
from fireproc.store.files import Locations, local_copy, read_bytes, redact, writing
from fireproc.store.listing import list_files
from fireproc.store.provenance import check_provenance, provenance

_CAVE_BAND = re.compile(r"(.*)_ms_(\d\d)\.png$", re.IGNORECASE)
_SUFFIXES = (".mat", ".nc", ".nc4")


class CubeSource(NamedTuple):
    name: str
    """The path under the folder that was named, without its suffix."""
    urls: tuple[str, ...]
    """One file, or a CAVE scene's bands in order."""


class Cube(NamedTuple):
    values: np.ndarray
    """float32 (31, H, W), at `WAVELENGTHS`."""
    attributes: dict[str, Any]
    """A NetCDF file's global attributes."""


def find_cubes(locations: Locations) -> list[CubeSource]:
    sources: list[CubeSource] = []
    scenes: dict[tuple[str, str], list[str]] = {}
    for entry in list_files(locations, lambda name: name.lower().endswith(_SUFFIXES) or bool(_CAVE_BAND.match(name))):
        if band := _CAVE_BAND.match(entry.name):
            scenes.setdefault((band[1], entry.url.rpartition("/")[0]), []).append(entry.url)
        else:
            sources.append(CubeSource(entry.relative.rpartition(".")[0], (entry.url,)))
    sources += [CubeSource(name, tuple(urls)) for (name, _), urls in scenes.items()]
    if not sources:
        raise InputError("found no cubes: name .mat or .nc files, or CAVE folders of NAME_ms_01.png … NAME_ms_31.png")
    return sorted(sources)


def read_cube(source: CubeSource) -> Cube:
    url = source.urls[0]
    try:
        if _CAVE_BAND.match(url):
            cube = Cube(np.stack([_read_band(band) for band in source.urls]), {})
        else:
            with local_copy(url) as path:
                cube = Cube(_read_mat(path), {}) if path.suffix.lower() == ".mat" else _read_netcdf(path)
        if cube.values.ndim != 3 or len(cube.values) != len(WAVELENGTHS):
            raise ValueError(f"its shape is {cube.values.shape}, not 31 bands of an image")
        if not np.isfinite(cube.values).all():
            raise ValueError("it has missing values")
    except (OSError, ValueError, cv2.error) as error:
        raise UnreadableFileError(f"{redact(url)} is not a readable cube: {error}") from error
    check_provenance(cube.attributes.get("fireproc"), url)
    return cube._replace(values=np.ascontiguousarray(cube.values, np.float32))


def write_cube(values: np.ndarray, url: str, parameters: Any = None) -> None:
    import netCDF4

    with writing(url) as scratch, netCDF4.Dataset(scratch, "w") as file:
        file.setncatts({"Conventions": "CF-1.8", "fireproc": provenance("spectral cube", parameters).decode()})
        for name, length in zip(("wavelength", "y", "x"), values.shape, strict=True):
            file.createDimension(name, length)
        wavelength = file.createVariable("wavelength", "i2", "wavelength")
        wavelength.setncatts({"units": "nm", "standard_name": "radiation_wavelength"})
        wavelength[:] = WAVELENGTHS
        cube = file.createVariable("cube", "f4", ("wavelength", "y", "x"))
        cube.setncatts({"units": "1", "long_name": "relative spectral radiance, reconstructed from RGB"})
        cube[:] = values


def _read_band(url: str) -> np.ndarray:
    band = cv2.imdecode(np.frombuffer(read_bytes(url), np.uint8), cv2.IMREAD_ANYDEPTH)
    if band is None:
        raise ValueError(f"{redact(url)} is not a whole image")
    return band / np.float32(np.iinfo(band.dtype.name).max)


def _read_mat(path: Path) -> np.ndarray:
    import h5py
    import scipy.io

    try:
        if h5py.is_hdf5(path):
            with h5py.File(path) as file:
                return file["cube"][:].swapaxes(-1, -2)  # MATLAB's (H, W, 31), which h5py sees reversed
        return np.moveaxis(scipy.io.loadmat(path, variable_names=["cube"])["cube"], -1, 0)
    except KeyError:
        raise ValueError("it has no variable named 'cube'") from None
    except scipy.io.matlab.MatReadError as error:
        raise ValueError(error) from error


def _read_netcdf(path: Path) -> Cube:
    import netCDF4

    with netCDF4.Dataset(path) as file:
        cubes = [data for data in file.variables.values() if data.ndim == 3 and len(WAVELENGTHS) in data.shape]
        if len(cubes) != 1:
            raise ValueError(f"it has {len(cubes)} variables of 31 bands, and one is needed")
        (cube,) = cubes
        candidates = [name for name in cube.dimensions if len(file.dimensions[name]) == len(WAVELENGTHS)]
        spectral = next((name for name in candidates if name.lower().startswith(("wave", "band"))), candidates[0])
        values = np.moveaxis(np.ma.filled(cube[:].astype(np.float32), np.nan), cube.dimensions.index(spectral), 0)
        if spectral in file.variables:
            values = values[_band_order(file[spectral][:])]
        return Cube(values, {name: file.getncattr(name) for name in file.ncattrs()})


def _band_order(coordinate: np.ndarray) -> np.ndarray:
    """The order of rising wavelength. The coordinate may be in nm, in µm, or count the bands."""
    order = np.argsort(coordinate)
    known = (WAVELENGTHS, np.divide(WAVELENGTHS, 1000), np.arange(31), np.arange(1, 32))
    if not any(np.allclose(coordinate[order], values, rtol=0.005) for values in known):
        raise ValueError(f"its bands run from {coordinate.min()} to {coordinate.max()}, not from 400 to 700 nm")
    return order
