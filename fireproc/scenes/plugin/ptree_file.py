"""One P-Tree file, local or remote. The satpy handler and the batch jobs both read through it."""

import gc
import io
import os
from contextlib import ExitStack
from functools import cached_property, lru_cache, partial
from typing import BinaryIO, Self

import h5py
import numpy as np
from fsspec.caching import BlockCache

from fireproc.errors import UnreadableFileError
from fireproc.scenes.bands import MISSING, Packing
from fireproc.scenes.plugin.chunks import Fetch, read_window
from fireproc.scenes.raster import Raster, Window
from fireproc.store.files import is_remote, read_bytes

SIMULATED_ATTRIBUTE = "fireproc_simulated"

_METADATA_BLOCK = 32 * 1024


class PTreeFile(ExitStack):
    """A context manager. `file` is a URL with its size, or an open binary file."""

    def __init__(self, file: str | BinaryIO, size: int = 0) -> None:
        super().__init__()
        self._file, self._size = file, size

    def __enter__(self) -> Self:
        file = self._file
        with ExitStack() as opened:
            if isinstance(file, str) and not is_remote(file):
                self._hdf5 = opened.enter_context(h5py.File(file, "r", locking=False, rdcc_nbytes=0))
                self._fetch: Fetch = partial(_read_range, opened.enter_context(io.FileIO(file)))
            else:
                self._fetch = partial(read_bytes, file) if isinstance(file, str) else partial(_read_range, file)
                size = self._size if isinstance(file, str) else file.seek(0, os.SEEK_END)
                self._hdf5 = opened.enter_context(h5py.File(_CachedRanges(self._fetch, size), "r"))
            self.push(opened.pop_all())
        return self

    def __contains__(self, name: str) -> bool:
        return self._hdf5.id.links.exists(name.encode())

    @property
    def simulated(self) -> bool:
        return SIMULATED_ATTRIBUTE in self._hdf5.attrs

    @cached_property
    def raster(self) -> Raster:
        """From the coordinates, as users keep crops under the full disk's name."""
        latitude, longitude = (self._variable(name)[...] for name in ("latitude", "longitude"))
        if latitude.ndim != 1 or longitude.ndim != 1 or min(latitude.size, longitude.size) < 2:
            raise UnreadableFileError("its latitude and longitude are not the axes of a grid")
        return _raster(latitude.astype(float).tobytes(), longitude.astype(float).tobytes())

    def values(self, name: str, window: Window) -> np.ndarray:
        """A variable in its physical unit, float32, with NaN where it is missing."""
        image = self._image(name)
        stored = read_window(image, window, self._fetch, verify=True)
        scale, offset, missing = _encoding(image)
        return np.where(np.isin(stored, missing), np.float32(np.nan), (stored * scale + offset).astype(np.float32))

    def counts(self, name: str, window: Window, packing: Packing) -> np.ndarray:
        """A variable in the given packing."""
        image = self._image(name)
        scale, offset, missing = _encoding(image)
        as_wanted = abs(scale / packing.scale - 1) < 1e-6 and abs(offset - packing.offset) < 1e-4
        if as_wanted and image.dtype == np.int16 and set(missing) <= {MISSING}:
            counts = read_window(image, window, self._fetch)
            low, high = packing.plausible
            # An impossible value is the sign of a spoilt chunk, so it sends the read on to the checksum.
            if counts.max() <= high and (counts.min() >= low or not ((counts < low) & (counts != MISSING)).any()):
                return counts
        return packing.pack(self.values(name, window))

    def _variable(self, name: str) -> h5py.Dataset:
        if name not in self:
            raise UnreadableFileError(f"it lacks {name}, a needed band or coordinate")
        return h5py.Dataset(h5py.h5d.open(self._hdf5.id, name.encode()), readonly=True)

    def _image(self, name: str) -> h5py.Dataset:
        image = self._variable(name)
        if image.shape not in (self.raster.shape, (1, *self.raster.shape)):
            raise UnreadableFileError(f"{name} has the shape {image.shape}, not latitude by longitude")
        return image


def _encoding(image: h5py.Dataset) -> tuple[float, float, list[float]]:
    def number(name: str) -> float | None:
        if not h5py.h5a.exists(image.id, name.encode()):
            return None
        attribute = h5py.h5a.open(image.id, name.encode())  # a third of the cost of `image.attrs[name]`
        value = np.empty(attribute.shape)
        attribute.read(value, mtype=h5py.h5t.NATIVE_DOUBLE)
        return float(value.flat[0])

    missing = [value for value in (number("missing_value"), number("_FillValue")) if value is not None]
    return number("scale_factor") or 1.0, number("add_offset") or 0.0, missing


@lru_cache(maxsize=16)
def _raster(latitude: bytes, longitude: bytes) -> Raster:
    axes = []
    for values in (np.frombuffer(latitude), np.unwrap(np.frombuffer(longitude), period=360)):
        first, last = round(float(values[0]), 4), round(float(values[-1]), 4)  # stored as float32
        step = round((last - first) / (len(values) - 1), 10)
        if not np.abs(values - first - step * np.arange(len(values))).max() < abs(step) / 10:
            raise UnreadableFileError("its latitudes or longitudes are not evenly spaced")
        axes.append((first, step, len(values)))
    (y, y_step, rows), (x, x_step, columns) = axes
    return Raster("", x, y, x_step, y_step, rows, columns)


def _read_range(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


class _CachedRanges(io.RawIOBase):
    """A remote file for HDF5, which reads its metadata in many small pieces."""

    def __init__(self, fetch: Fetch, size: int) -> None:
        self._fetch, self._size, self._position = fetch, size, 0
        self._blocks = BlockCache(_METADATA_BLOCK, lambda start, end: fetch(start, min(end, size)), size, maxblocks=256)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        end = min(self._position + len(buffer), self._size)
        fetch = self._fetch if len(buffer) > _METADATA_BLOCK else self._blocks._fetch
        # h5py holds its lock here. If fsspec's thread collected an h5py object now, each would wait for the other.
        collecting = gc.isenabled()
        gc.disable()
        try:
            content = fetch(self._position, end) if end > self._position else b""
        finally:
            if collecting:
                gc.enable()
        memoryview(buffer)[: len(content)] = content
        self._position += len(content)
        return len(content)
