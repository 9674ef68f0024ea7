"""Opening a P-Tree scene with the satpy plugin's own file reader, short of satpy's cost for each file."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fireproc.scenes.bands import FIRST_THERMAL_BAND, packing
from fireproc.scenes.plugin.ptree_file import PTreeFile
from fireproc.scenes.raster import window_for
from fireproc.scenes.scene import Reading, Scene, Source


def variable_name(band: int) -> str:
    return f"{'albedo' if band < FIRST_THERMAL_BAND else 'tbb'}_{band:02}"


@contextmanager
def open_scene(source: Source, reading: Reading) -> Iterator[Scene]:
    (entry,) = source.files
    with PTreeFile(entry.url, entry.size) as file:
        window, covered = window_for(file.raster, reading.region)

        def read(role: str) -> np.ndarray:
            return file.counts(variable_name(reading.choices("ptree", role)[0]), window, packing(role))

        yield Scene(file.raster.crop(window), reading.region, covered, read, file.simulated)
