"""Opening rasters on any storage, also inside a zip."""

import io
import struct
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any, NamedTuple

import rasterio
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from fireproc.errors import StorageError, UnreadableFileError
from fireproc.store.files import is_remote, raise_storage_fault, read_bytes, redact, with_filesystem

RASTER_SUFFIXES = (".tif", ".tiff", ".jp2", ".img", ".vrt")
PROVENANCE_TAG = "FIREPROC"

_RANGE_BYTES = 2**18


class Source(NamedTuple):
    """A file, or a member of a zip file."""

    url: str
    member: str = ""

    def __str__(self) -> str:
        return f"{redact(self.url)}/{self.member}".rstrip("/")

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]


def gdal_settings(threads: int = 1) -> rasterio.Env:
    """With a cache that holds the blocks which neighbouring windows share."""
    return rasterio.Env(GDAL_NUM_THREADS=str(threads), GDAL_CACHEMAX=400 * 2**20)


@contextmanager
def blaming(source: Source) -> Iterator[None]:
    """Turn a library's complaint about a file into an error that names it."""
    try:
        yield
    except (RasterioError, OSError, EOFError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise_storage_fault(error, source.url)
        cause = getattr(error, "strerror", None) or str(error.__cause__ or error)
        raise UnreadableFileError(f"cannot read {source}: {' '.join(cause.split())}") from error


@contextmanager
def open_raster(source: Source) -> Iterator[rasterio.DatasetReader]:
    """A georeferenced raster. If the network fails while it is open, leaving the block raises `StorageError`."""
    faults: list[Exception] = []
    try:
        with blaming(source), warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            if is_remote(source.url):
                dataset = rasterio.open(source.name, opener=partial(_open_remote, source, _size(source.url), faults))
            else:
                dataset = rasterio.open(f"/vsizip/{{{source.url}}}/{source.member}" if source.member else source.url)
        with dataset:
            if not dataset.crs or dataset.transform.is_identity:
                raise UnreadableFileError(f"{source} has no coordinate system (CRS): save it with one")
            yield dataset
    finally:
        if faults:
            raise StorageError(str(faults[0]))


def open_zip(url: str) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BufferedReader(_Ranges(url, 0, _size(url)), _RANGE_BYTES) if is_remote(url) else url)


def read_source(source: Source) -> bytes:
    with blaming(source):
        if not source.member:
            return read_bytes(source.url)
        with open_zip(source.url) as archive:
            return archive.read(source.member)


def _size(url: str) -> int:
    return with_filesystem(url, lambda filesystem, path: filesystem.size(path))


def _open_remote(source: Source, size: int, faults: list[Exception], path: str, mode: str = "rb") -> IO:
    """Serve GDAL through fsspec, so that rasters have the same logins and retries as every other file."""
    if path != source.name:
        raise FileNotFoundError(path)
    start = 0
    if source.member:
        try:
            with open_zip(source.url) as archive:
                member = archive.getinfo(source.member)
                if member.compress_type != zipfile.ZIP_STORED:
                    return io.BytesIO(archive.read(member))
            # A local header is 30 bytes, ending in the lengths of the two fields between it and the content.
            header = member.header_offset + 30
            start = header + sum(struct.unpack("<HH", read_bytes(source.url, header - 4, header)))
            size = member.file_size
        except StorageError as fault:
            faults.append(fault)
            raise
    return io.BufferedReader(_Ranges(source.url, start, size, faults), _RANGE_BYTES)


class _Ranges(io.RawIOBase):
    """A stretch of a remote file. Exceptions cannot pass through GDAL, so for it they are kept in `faults`."""

    def __init__(self, url: str, start: int, size: int, faults: list[Exception] | None = None) -> None:
        self.url, self.start, self.size, self.faults, self.position = url, start, size, faults, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = max(0, offset + (0, self.position, self.size)[whence])
        return self.position

    def readinto(self, buffer: Any) -> int:
        end = min(self.position + len(buffer), self.size)
        if end <= self.position or self.faults:
            return 0
        try:
            content = read_bytes(self.url, self.start + self.position, self.start + end)
            if len(content) != end - self.position:
                raise StorageError(f"{redact(self.url)} ended early: it may have changed while it was read")
        except (StorageError, FileNotFoundError) as fault:
            if self.faults is None:
                raise
            self.faults.append(fault)
            return 0
        buffer[: len(content)] = content
        self.position = end
        return len(content)
