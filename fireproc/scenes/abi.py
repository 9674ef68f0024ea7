"""Opening a GOES ABI scene with satpy's `abi_l1b` reader."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import dask
import numpy as np
import satpy
import xarray as xr

from fireproc.errors import UnreadableFileError
from fireproc.scenes.bands import THERMAL_ROLES, packing
from fireproc.scenes.raster import Raster, window_for
from fireproc.scenes.scene import Reading, Scene, Source, block_means
from fireproc.store.files import local_copy

_ROWS_AT_ONCE = 678  # three of the files' own chunks


@contextmanager
def open_scene(source: Source, reading: Reading) -> Iterator[Scene]:
    files = source.by_band()
    notes: list[str] = []
    # A bare compute inside a task would go back to the cluster.
    with ExitStack() as stack, dask.config.set(scheduler="synchronous"):

        def load(role: str) -> xr.DataArray:
            band = reading.band("abi", role, files, notes)
            entry, _ = files[band][0]
            scene = satpy.Scene([str(stack.enter_context(local_copy(entry.url)))], reader="abi_l1b")
            scene.load([name := f"C{band:02}"])
            if name not in scene:  # satpy only logs some failures
                raise UnreadableFileError(f"satpy could not load {name} from {entry.name}")
            return scene[name]

        mid_infrared = load("bt07")
        whole = Raster.from_area(mid_infrared.attrs["area"])
        (rows, columns), covered = window_for(whole, reading.region)

        def read(role: str) -> np.ndarray:
            image = mid_infrared if role == "bt07" else load(role)
            factor = image.shape[1] // whole.columns
            window = image[tuple(slice(span.start * factor, span.stop * factor) for span in (rows, columns))]
            step, unit = _ROWS_AT_ONCE * factor, 1 if role in THERMAL_ROLES else 100
            strips = (window[first : first + step].to_numpy() for first in range(0, len(window), step))
            return np.concatenate([packing(role).pack(block_means(strip, factor) / unit) for strip in strips])

        yield Scene(whole.crop((rows, columns)), reading.region, covered, read, notes=notes)
