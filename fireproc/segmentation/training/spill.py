"""Holding a training set that may be larger than memory."""

import tempfile
from collections.abc import Iterable

import numpy as np


def spill(arrays: Iterable[np.ndarray]) -> list[np.ndarray]:
    """Read-only views of the arrays in one temporary file, which the system caches as far as it has room."""
    with tempfile.TemporaryFile() as file:
        places = []
        for array in arrays:
            places.append((array.shape, array.dtype, file.tell()))
            file.write(array.tobytes())
        file.flush()
        stored = np.memmap(file, mode="r") if places else None
    return [np.ndarray(shape, dtype, stored, offset) for shape, dtype, offset in places]
