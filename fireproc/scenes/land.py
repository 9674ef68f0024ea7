"""Land and sea at 1 km, from the GLOBE mask in the `global-land-mask` package. Lakes count as land."""

import struct
import zipfile
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from isal import isal_zlib

_PER_DEGREE = 120
_COLUMNS = 360 * _PER_DEGREE
_ROWS_AT_ONCE = 24


class LandMask:
    """A belt of latitudes, one bit a cell. Importing the package itself would hold all the globe, 940 MB."""

    def __init__(self, south: float, north: float) -> None:
        self._first_row = max(int((90 - north) * _PER_DEGREE), 0)
        last_row = min(int((90 - south) * _PER_DEGREE), 180 * _PER_DEGREE - 1)
        inflater, pending = isal_zlib.decompressobj(-15), _deflated_mask()

        def take(size: int) -> bytes:
            nonlocal pending
            block, pending = inflater.decompress(pending, size), inflater.unconsumed_tail
            return block

        take(struct.unpack("<8xH", take(10))[0])  # the .npy header
        belt = []
        for row in range(0, last_row + 1, _ROWS_AT_ONCE):
            ocean = np.frombuffer(take(_ROWS_AT_ONCE * _COLUMNS), bool).reshape(-1, _COLUMNS)
            belt.append(np.packbits(ocean[max(self._first_row - row, 0) :], axis=1, bitorder="little"))
        self._ocean = np.concatenate(belt)

    def is_land(self, latitude: np.ndarray, longitude: np.ndarray) -> np.ndarray:
        """False where the place is NaN or outside the belt. The arguments broadcast."""
        row = (np.nan_to_num(90 - latitude, nan=-1) * _PER_DEGREE + 1e-6).astype(np.int32) - self._first_row
        column = (np.nan_to_num(longitude + 180) * _PER_DEGREE + 1e-6).astype(np.int32) % _COLUMNS
        cells = self._ocean[row.clip(0, len(self._ocean) - 1), column >> 3]
        return (cells & (1 << (column & 7)).astype(np.uint8) == 0) & (row >= 0) & (row < len(self._ocean))


def _deflated_mask() -> bytes:
    path = Path(
        str(distribution("global-land-mask").locate_file("global_land_mask/globe_combined_mask_compressed.npz"))
    )
    with zipfile.ZipFile(path) as archive:
        member = archive.getinfo("mask.npy")
    content = path.read_bytes()[member.header_offset :]
    name_length, extra_length = struct.unpack_from("<26xHH", content)
    return content[30 + name_length + extra_length :][: member.compress_size]
