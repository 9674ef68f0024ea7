"""Finding an archive's images, and which of them an output folder already holds."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fireproc.errors import InputError, UnreadableFileError
from fireproc.segmentation.images import SUFFIXES, is_image_name
from fireproc.store.files import Locations, exists, join, redact
from fireproc.store.listing import FileEntry, as_urls, list_files
from fireproc.store.tables import read_table

MASKS, OVERLAYS, CUBES, GEOREFERENCED = OUTPUT_FOLDERS = ("masks", "overlays", "cubes", "georeferenced")
STEP = "segment"
PART_KIND = "segment part"
RECEIPT_FIELDS = [pa.field("image_mark", pa.int64()), pa.field("output_marks", pa.list_(pa.int64()))]
"""What a part adds to each row: the marks of the image that was read and of the files that were written for it."""

_OTHER_PICTURES = (
    ".heic",
    ".heif",
    ".gif",
    ".jp2",
    ".jxl",
    ".dng",
    ".cr2",
    ".cr3",
    ".nef",
    ".arw",
    ".mp4",
    ".mov",
    ".avi",
)


class Archive(NamedTuple):
    images: list[FileEntry]
    """No two have the same `relative` path."""
    passed_over: Counter[str]
    """Pictures and videos in formats that are not read, by suffix."""


def find_images(locations: Locations, out: str) -> Archive:
    passed_over: Counter[str] = Counter()

    def wanted(name: str) -> bool:
        if name.lower().endswith(_OTHER_PICTURES):
            passed_over[PurePosixPath(name).suffix.lower()] += 1
        return is_image_name(name)

    def holds_no_output(folder: str) -> bool:
        parent, _, name = folder.rpartition("/")
        return name not in OUTPUT_FOLDERS or not (parent == out or exists(join(parent, "parts", STEP)))

    images = list_files(locations, wanted, holds_no_output)
    if not images:
        places = ", ".join(map(redact, as_urls(locations)))
        raise InputError(f"found no images in {places}: their names must end in {', '.join(SUFFIXES)}")
    roots = {entry.root for entry in images}
    if len(roots) > 1 and len(np.unique(_marks(_mark(entry.relative.lower()) for entry in images))) < len(images):
        common = os.path.commonprefix([f"{root}/" for root in roots]).rpartition("/")[0]  # noqa: RUF071 - URLs too
        for index, entry in enumerate(images):
            images[index] = entry._replace(root=common)
    return Archive(images, passed_over)


def output_name(image: FileEntry, folder: str, suffix: str) -> str:
    """A path under the output folder, whatever an object store's key or a URL holds."""
    return join(folder, *("_" if part in ("", ".", "..") else part for part in image.relative.split("/"))) + suffix


def image_mark(image: FileEntry) -> int:
    """Changes when the image is replaced, or is to be written under another name."""
    return _mark(f"{redact(image.url)}\0{image.size}\0{image.stamp}\0{len(image.root)}")


def output_mark(file: FileEntry, out: str) -> int:
    return _mark(f"{file.url[len(out) :]}\0{file.size}\0{file.stamp}")


def timeout_mark(seconds: float) -> int:
    """Stands in for the outputs of an image that crashed or hung, which another time limit tries again."""
    return _mark(str(seconds))


def image_marks(images: list[FileEntry]) -> np.ndarray:
    return _marks(map(image_mark, images))


def intact_rows(parts: list[str], out: str, timeout: float) -> dict[str, np.ndarray]:
    """For each readable part, its rows' image marks; 0 where a file written for the row is gone or has changed."""
    if not parts:
        return {}
    folders = [url for name in OUTPUT_FOLDERS if exists(url := join(out, name))]
    present = [_marks(output_mark(file, out) for file in list_files(folder)) for folder in folders]
    known = np.sort(np.concatenate([*present, [timeout_mark(timeout)]]))
    intact = {}
    for part in parts:
        try:
            table, _ = read_table(part, PART_KIND)
        except UnreadableFileError:
            continue
        outputs = table["output_marks"].combine_chunks()
        written = outputs.flatten().to_numpy()
        changed = known[np.searchsorted(known, written).clip(max=len(known) - 1)] != written
        intact[part] = table["image_mark"].to_numpy().copy()
        intact[part][pc.list_parent_indices(outputs).to_numpy()[changed]] = 0
    return intact


def match_rows(marks: np.ndarray, intact: dict[str, np.ndarray]) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Which rows of which parts serve the images with these marks, one each; and whether each image has a row."""
    offered = np.concatenate([*intact.values(), np.empty(0, np.int64)])
    _, served, rows = np.intersect1d(marks, offered, return_indices=True)
    done, used = np.zeros(len(marks), bool), np.zeros(len(offered), bool)
    done[served] = used[rows] = True
    pieces = np.split(used, np.cumsum([len(rows) for rows in intact.values()], dtype=int))
    return {part: piece for part, piece in zip(intact, pieces, strict=False) if piece.any()}, done


def _mark(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(text), digest_size=8).digest(), signed=True)


def _marks(marks: Iterable[int]) -> np.ndarray:
    return np.fromiter(marks, np.int64)
