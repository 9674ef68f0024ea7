"""Reading a window of an HDF5 image while fetching and inflating as little as can be."""

from collections.abc import Callable
from itertools import product

import deflate
import h5py
import numpy as np
from isal import isal_zlib

from fireproc.scenes.raster import Window

Fetch = Callable[[int, int], bytes]
"""The file's bytes from one offset up to another."""

_SHUFFLE, _DEFLATE = h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE
_WORTH_STOPPING = 0.67  # libdeflate cannot stop early, but is half again as fast as ISA-L, which can
_OWN_PIPELINES = {(), (_SHUFFLE,), (_DEFLATE,), (_SHUFFLE, _DEFLATE)}


def read_window(image: h5py.Dataset, window: Window, fetch: Fetch, verify: bool = False) -> np.ndarray:
    """The same as `image[window]`.

    Where that is faster, a chunk is inflated only to the window's last row, short of its checksum, unless `verify`.
    """
    rows, columns = window
    layout = image.id.get_create_plist()
    filters = tuple(layout.get_filter(index)[0] for index in range(layout.get_nfilters()))
    shape, chunks, dtype = image.shape, image.chunks, image.dtype
    if len(shape) == 2 and chunks is None and (offset := image.id.get_offset()) is not None:
        row_bytes = shape[1] * dtype.itemsize
        whole_rows = fetch(offset + rows.start * row_bytes, offset + rows.stop * row_bytes)
        return np.frombuffer(whole_rows, dtype).reshape(-1, shape[1])[:, columns].copy()
    if len(shape) != 2 or chunks is None or filters not in _OWN_PIPELINES:
        return image[(0,) * (len(shape) - 2) + window]

    height, width = chunks
    values = np.empty((rows.stop - rows.start, columns.stop - columns.start), dtype)
    tops, lefts = (range(span.start // size * size, span.stop, size) for span, size in zip(window, chunks, strict=True))
    for top, left in product(tops, lefts):
        inner = (
            slice(max(rows.start - top, 0), min(rows.stop - top, height)),
            slice(max(columns.start - left, 0), min(columns.stop - left, width)),
        )
        target = values[_moved(inner, top - rows.start, left - columns.start)]
        stored = image.id.get_chunk_info_by_coord((top, left))
        if stored.byte_offset is None or stored.filter_mask:  # never written, or written without a filter
            target[:] = image[_moved(inner, top, left)]
            continue
        # Shuffling stores each byte of the values as a plane of its own, and only the last plane can be cut short.
        planes = dtype.itemsize if _SHUFFLE in filters else 1
        size = height * width * dtype.itemsize
        needed = size - (height - inner[0].stop) * width * dtype.itemsize // planes
        content: bytes | bytearray
        if _DEFLATE not in filters:
            content = fetch(stored.byte_offset, stored.byte_offset + needed)
        else:
            content = _inflate(fetch, stored.byte_offset, stored.size, size if verify else needed, size)
        for plane, part in enumerate(np.split(target.view(np.uint8).reshape(*target.shape, -1), planes, axis=2)):
            source = np.frombuffer(content, np.uint8, needed - size + size // planes, plane * size // planes)
            part[:] = source.reshape(-1, width, dtype.itemsize // planes)[inner]
    return values


def _moved(window: Window, down: int, right: int) -> Window:
    rows, columns = window
    return slice(rows.start + down, rows.stop + down), slice(columns.start + right, columns.stop + right)


def _inflate(fetch: Fetch, offset: int, stored: int, needed: int, size: int) -> bytes | bytearray:
    if needed > _WORTH_STOPPING * size:
        return deflate.zlib_decompress(fetch(offset, offset + stored), size)
    guess = min(stored, int(1.1 * stored * needed / size) + 4096)
    inflater = isal_zlib.decompressobj()
    content = inflater.decompress(fetch(offset, offset + guess), needed)
    if len(content) < needed and guess < stored:
        content += inflater.decompress(fetch(offset + guess, offset + stored), needed - len(content))
    return content
