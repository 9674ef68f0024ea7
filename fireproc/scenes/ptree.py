"""Opening a P-Tree scene with the satpy plugin's own file reader, short of satpy's cost for each file."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from fireproc.errors import UnreadableFileError
from fireproc.scenes.bands import THERMAL_ROLES, packing
from fireproc.scenes.plugin.ptree_file import PTreeFile
from fireproc.scenes.raster import window_for
from fireproc.scenes.scene import Reading, Scene, Source


@contextmanager
def open_scene(source: Source, reading: Reading) -> Iterator[Scene]:
    (entry,) = source.files
    with PTreeFile(entry.url, entry.size) as file:
        window, covered = window_for(file.raster, reading.region)

        def variable(role: str) -> str:
            return f"{'tbb' if role in THERMAL_ROLES else 'albedo'}_{reading.choices('ptree', role)[0]:02}"

        def read(role: str) -> np.ndarray:
            if variable(role) not in file:
                raise UnreadableFileError(f"it lacks band {variable(role)} ({role})")
            return file.counts(variable(role), window, packing(role))

        yield Scene(file.raster.crop(window), reading.region, covered, read, file.simulated)
