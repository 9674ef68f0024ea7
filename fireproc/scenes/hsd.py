"""Opening a Himawari HSD scene: satpy's `ahi_hsd` handler navigates and calibrates the rows that we decode."""

import io
import struct
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import indexed_bzip2
import msgspec
import numpy as np
from satpy.readers.ahi_hsd import AHIHSDFileHandler

from fireproc.errors import UnreadableFileError
from fireproc.scenes.bands import MISSING, THERMAL_ROLES, packing
from fireproc.scenes.names import SceneName
from fireproc.scenes.raster import Raster, window_for
from fireproc.scenes.scene import Reading, Scene, Source, block_means
from fireproc.store.files import read_bytes
from fireproc.store.listing import FileEntry

_HEADER_LENGTH = struct.Struct("<70xI")
_LONGEST_HEADER = 1_000_000
_BZIP2_BLOCK = 900_000
_ROWS_AT_ONCE = 50

# By the header's own bytes; both cost more than decoding a small region.
_rasters: dict[bytes, Raster] = {}
_tables: dict[bytes, np.ndarray] = {}
_MOST_KEPT = 64


@contextmanager
def open_scene(source: Source, reading: Reading) -> Iterator[Scene]:
    files = source.by_band()
    notes: list[str] = []
    present = {name.segment: (entry, name) for entry, name in files[reading.band("hsd", "bt07", files, notes)]}
    with ExitStack() as stack:
        first = stack.enter_context(_Segment(*present[min(present)]))
        height, width = first.shape
        top = (min(present) - 1) * height
        # Users fetch only the segments of their area, so the scene is the segments that are there.
        whole = msgspec.structs.replace(first.raster, rows=(max(present) - min(present) + 1) * height)
        (rows, columns), covered = window_for(whole, reading.region)
        numbers = range((top + rows.start) // height + 1, (top + rows.stop - 1) // height + 2)
        if absent := [number for number in numbers if number not in present]:
            notes.append(f"segment {', '.join(map(str, absent))} is absent")

        decoded: dict[int, np.ndarray] = {}  # one band may stand in for both red and near infrared

        def read(role: str) -> np.ndarray:
            if (band := reading.band("hsd", role, files, notes)) in decoded:
                return decoded[band]
            segments = {name.segment: (entry, name) for entry, name in files[band]}
            counts = np.full((rows.stop - rows.start, columns.stop - columns.start), MISSING, np.int16)
            for number in sorted(set(numbers) - set(absent)):
                if number not in segments:
                    raise UnreadableFileError(f"it lacks segment {number} of band B{band:02} ({role})")
                offset = (number - 1) * height - top
                inner = slice(max(rows.start - offset, 0), min(rows.stop - offset, height))
                target = counts[inner.start + offset - rows.start : inner.stop + offset - rows.start]
                with (
                    first
                    if segments[number][0] == first.entry and not first.used
                    else _Segment(*segments[number]) as part
                ):
                    part.fill(target, inner, columns, width, role)
            return decoded.setdefault(band, counts)

        yield Scene(whole.crop((rows, columns)), reading.region, covered, read, notes=notes)


class _Segment:
    """One file, decoded from its start as far as is asked."""

    def __init__(self, entry: FileEntry, name: SceneName) -> None:
        self.entry, self.used = entry, False
        stream = io.BytesIO(read_bytes(entry.url))
        self._compressed = entry.name.lower().endswith(".bz2")
        self._stream = indexed_bzip2.open(stream, parallelization=1) if self._compressed else stream
        start = self._take(_HEADER_LENGTH.size)
        (length,) = _HEADER_LENGTH.unpack(start)
        if not len(start) < length < _LONGEST_HEADER:
            raise UnreadableFileError(f"{entry.name} is not an HSD file")
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
            header = Path(folder, "header.DAT")
            header.write_bytes(start + self._take(length - len(start)))
            info = {"segment": name.segment, "total_segments": name.segments}
            self._handler = AHIHSDFileHandler(str(header), info, {"file_type": f"hsd_b{name.band:02}"})
            with header.open("rb") as file:
                self._handler._header = self._handler._read_header(file)
        sizes = self._handler.data_info[0]
        self.shape = int(sizes["number_of_lines"]), int(sizes["number_of_columns"])

    def __enter__(self) -> "_Segment":
        return self

    def __exit__(self, *exception: object) -> None:
        self._stream.close()

    @cached_property
    def raster(self) -> Raster:
        handler = self._handler
        key = handler.data_info.tobytes() + handler.proj_info.tobytes() + bytes([handler.segment_number])
        if key not in _rasters:
            _make_room(_rasters)[key] = Raster.from_area(handler.area)
        return _rasters[key]

    def fill(self, target: np.ndarray, rows: slice, columns: slice, width: int, role: str) -> None:
        """Decode a window, given on the thermal grid that is `width` wide, into `target`."""
        self.used = True
        factor = self.shape[1] // width
        row_bytes = 2 * self.shape[1] * factor
        table = self._table(role)
        for first in range(0, rows.start, _ROWS_AT_ONCE):
            self._take(min(_ROWS_AT_ONCE, rows.start - first) * row_bytes)
        for first in range(0, len(target), _ROWS_AT_ONCE):
            strip = target[first : first + _ROWS_AT_ONCE]
            counts = np.frombuffer(self._take(len(strip) * row_bytes), "<u2").reshape(-1, self.shape[1])
            values = table[counts[:, columns.start * factor : columns.stop * factor]]
            strip[:] = packing(role).pack(block_means(values, factor))
        if self._compressed:
            self._stream.read(_BZIP2_BLOCK)  # on to the checksum of the last block that was used

    def _table(self, role: str) -> np.ndarray:
        """The physical value of every count."""
        header = self._handler._header
        key = header["block5"].tobytes() + header["calibration"].tobytes()
        if key not in _tables:
            thermal = role in THERMAL_ROLES
            counts = np.arange(2**16, dtype=np.float32)
            for flag in ("count_value_outside_scan_pixels", "count_value_error_pixels"):
                counts[header["block5"][flag][0]] = np.nan
            with np.errstate(all="ignore"):
                values = np.asarray(
                    self._handler.calibrate(counts, "brightness_temperature" if thermal else "reflectance")
                )
            _make_room(_tables)[key] = (values if thermal else values / 100).astype(np.float32)
        return _tables[key]

    def _take(self, size: int) -> bytes:
        content = self._stream.read(size)
        if len(content) < size:
            raise UnreadableFileError(f"{self.entry.name} is cut short")
        return content


def _make_room(kept: dict) -> dict:
    if len(kept) >= _MOST_KEPT:
        kept.clear()
    return kept
