"""One batch of the `segment` job: images in, their files written, their rows out."""

import glob
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from fireproc.errors import UnreadableFileError
from fireproc.segmentation import archive
from fireproc.segmentation.cubes import write_cube
from fireproc.segmentation.devices import resolve_device
from fireproc.segmentation.images import Photo, read_photo
from fireproc.segmentation.masks import encode_mask, encode_overlay
from fireproc.segmentation.methods import Method
from fireproc.segmentation.segmenter import Segmentation
from fireproc.segmentation.stream import CARD_BATCH_PIXELS, Feeder, ahead
from fireproc.segmentation.table import SCHEMA, describe
from fireproc.store.files import (
    is_remote,
    join,
    local_copy,
    raise_storage_fault,
    redact,
    remove,
    write_bytes,
    writing,
)
from fireproc.store.listing import FileEntry, list_files
from fireproc.store.provenance import provenance
from fireproc.store.tables import encode_table

Row = dict[str, Any]

_THREADS = 4
_LONGEST_NAME = 255 - len(".geojson")
_NEVER_DONE = 0
"""An output mark that no file has."""


@dataclass(frozen=True)
class SegmentWork:
    method: Method
    device: str
    out: str
    overlays: bool
    timeout: float

    @cached_property
    def feeder(self) -> Feeder:
        device = resolve_device(self.device)
        return Feeder(self.method.build(device), CARD_BATCH_PIXELS if device == "cuda" else 0)

    @cached_property
    def record(self) -> bytes:
        return provenance("mask", self.method.parameters, classes=self.method.classes)

    def process(self, items: Sequence[FileEntry]) -> Iterator[Row]:
        # Threads pay only where this core would wait: for a card or for the network.
        on_card = self.device == "cuda"
        readers = _THREADS * (on_card or is_remote(items[0].url))
        writers = _THREADS * (on_card or is_remote(self.out)) * (not self.method.cubes)  # netCDF is not thread-safe
        return ahead(self._finish, self.feeder.stream(ahead(self._read, items, readers)), writers)

    def failed(self, item: FileEntry, reason: str) -> Row:
        return self._unreadable(item, reason, [archive.timeout_mark(self.timeout)])

    def encode(self, results: Iterator[Row]) -> bytes:
        table = pa.Table.from_pylist(list(results), pa.schema([*SCHEMA, *archive.RECEIPT_FIELDS]))
        return encode_table(table, archive.PART_KIND, self.method.parameters)

    def _read(self, image: FileEntry) -> tuple[tuple[FileEntry, Photo | Row], np.ndarray | None]:
        try:
            if len(os.fsencode(image.name)) > _LONGEST_NAME:
                raise UnreadableFileError(f"its name is over {_LONGEST_NAME} bytes, too long to name a mask after")
            with local_copy(image.url) as path:
                photo = read_photo(path)
        except UnreadableFileError as error:
            return (image, self._unreadable(image, str(error), [])), None
        except OSError as error:
            raise_storage_fault(error, image.url)
            return (image, self._unreadable(image, error.strerror or "the file is gone", [_NEVER_DONE])), None
        return (image, photo), photo.rgb

    def _unreadable(self, image: FileEntry, reason: str, output_marks: list[int]) -> Row:
        if len(os.fsencode(image.name)) <= _LONGEST_NAME:
            remove(join(self.out, archive.output_name(image, archive.MASKS, ".png")))  # that of an earlier version
        return _row(image, output_marks) | {"status": "unreadable", "reason": _as_text(reason)}

    def _finish(self, segmented: tuple[tuple[FileEntry, Photo | Row], Segmentation | None]) -> Row:
        (image, photo), result = segmented
        if isinstance(photo, dict):
            return photo
        assert result
        marks = [self._mark(url) for url in self._write(image, photo, result)]
        mask = _as_text(archive.output_name(image, archive.MASKS, ".png"))
        return _row(image, marks) | {"mask": mask} | describe(photo, result, self.method.classes)

    def _write(self, image: FileEntry, photo: Photo, result: Segmentation) -> list[str]:
        written = []

        def output(folder: str, suffix: str) -> str:
            written.append(join(self.out, archive.output_name(image, folder, suffix)))
            return written[-1]

        # No wait for the disk: a file that a power cut shortens no longer has its mark, and is made again.
        write_bytes(output(archive.MASKS, ".png"), encode_mask(result.mask, self.record), durable=False)
        if self.overlays:
            write_bytes(output(archive.OVERLAYS, ".jpg"), encode_overlay(photo.rgb, result.mask), durable=False)
        if result.cube is not None:
            write_cube(result.cube, output(archive.CUBES, ".nc"), self.method.parameters)
        if photo.georeference:
            from fireproc.segmentation.rasters import polygon_features, write_geotiff

            with writing(output(archive.GEOREFERENCED, ".tif")) as scratch:
                write_geotiff(result.mask, photo.georeference, scratch, self.record.decode())
            features = polygon_features(result.mask, photo.georeference)
            collection = {"type": "FeatureCollection", "fireproc": msgspec.Raw(self.record), "features": features}
            write_bytes(output(archive.GEOREFERENCED, ".geojson"), msgspec.json.encode(collection))
        return written

    def _mark(self, url: str) -> int:
        found = list_files(glob.escape(url) if is_remote(url) else url)
        return archive.output_mark(found[0], self.out) if found else _NEVER_DONE


def _row(image: FileEntry, output_marks: list[int]) -> Row:
    return {"path": _as_text(redact(image.url)), "image_mark": archive.image_mark(image), "output_marks": output_marks}


def _as_text(name: str) -> str:
    """A file's name need not be UTF-8, but a table's text must."""
    return os.fsencode(name).decode(errors="backslashreplace")
