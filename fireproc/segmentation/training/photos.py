"""Folders of labelled photos: `images/`, their truth in `masks/` or `labels/`, and an optional `index.csv`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from tqdm import tqdm

from fireproc.errors import InputError, UnreadableFileError
from fireproc.segmentation.images import is_image_name, read_photo
from fireproc.segmentation.names import pair_by_name
from fireproc.segmentation.segmenter import CLASSES
from fireproc.segmentation.training.spill import spill
from fireproc.segmentation.training.splits import assign_splits
from fireproc.segmentation.truth import Annotation, ClassMeanings, find_truth
from fireproc.store.files import Locations, exists, join, local_copy, redact
from fireproc.store.listing import FileEntry, as_urls, list_files

FLAME, SMOKE = 0, 1
"""Places on the class axis of labels and logits."""
UNKNOWN = 255
LABELLED = {"flame": (FLAME,), "smoke": (SMOKE,), "both": (FLAME, SMOKE), "nofire": (FLAME, SMOKE)}
"""The classes that each kind of folder says something about."""
TRUTH_FOLDERS = ("masks", "labels")
KEPT_PIXELS = 640 * 480
"""Larger photos are held at this area: no network looks closer."""


class PhotoSource(NamedTuple):
    kind: str
    entry: FileEntry
    truth: Annotation | None
    group: str
    """Shared by near-identical frames."""
    held_out: bool


class LabelledPhoto(NamedTuple):
    source: PhotoSource
    pixels: np.ndarray
    """uint8 (H, W, RGB)."""
    labels: np.ndarray
    """uint8 (H, W, class): 0, 1 or `UNKNOWN`."""

    def shows(self, index: int) -> bool:
        return bool((self.labels[..., index] == 1).any())


def find_photos(folders: Mapping[str, Locations], classes: ClassMeanings | None = None) -> list[PhotoSource]:
    """The photos of the folders that are named for each kind in `LABELLED`."""
    return [photo for kind, named in folders.items() for url in as_urls(named) for photo in _find(url, kind, classes)]


def read_photos(sources: Sequence[PhotoSource]) -> list[LabelledPhoto]:
    arrays = spill(array for source in tqdm(sources, "reading", unit="photo", disable=None) for array in _read(source))
    return [LabelledPhoto(*parts) for parts in zip(sources, arrays[::2], arrays[1::2], strict=True)]


def shown_classes(photos: Sequence[LabelledPhoto]) -> list[str]:
    """The classes that can be learnt from the training photos."""
    training = [photo for photo in photos if not photo.source.held_out]
    return [name for index, name in enumerate(CLASSES) if any(photo.shows(index) for photo in training)]


def _read(source: PhotoSource) -> tuple[np.ndarray, np.ndarray]:
    try:
        with local_copy(source.entry.url) as path:
            pixels = read_photo(path).rgb
    except (UnreadableFileError, OSError) as error:
        raise InputError(f"cannot read {redact(source.entry.url)}: {error}; mend or remove it") from error
    height, width = pixels.shape[:2]
    bits = source.truth.mask((height, width)) if source.truth else np.zeros((height, width), np.uint8)
    if (zoom := (KEPT_PIXELS / (height * width)) ** 0.5) < 1:
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
        bits = cv2.resize(bits, size, interpolation=cv2.INTER_NEAREST_EXACT)
    labels = np.full((*bits.shape, len(CLASSES)), UNKNOWN, np.uint8)
    for index, bit in enumerate(CLASSES.values()):
        if index in LABELLED[source.kind]:
            labels[..., index] = bits & bit > 0
    return pixels, labels


def _find(url: str, kind: str, classes: ClassMeanings | None) -> list[PhotoSource]:
    bare = kind == "nofire" and not exists(join(url, "images"))
    entries = list_files(url if bare else join(url, "images"), is_image_name)
    if not entries:
        raise InputError(f"found no photos in {redact(url)}")
    truths = [None] * len(entries) if kind == "nofire" else _truths(url, kind, entries, classes)
    splits = assign_splits([entry.relative for entry in entries], join(url, "index.csv"))
    return [
        PhotoSource(kind, entry, truth, *split) for entry, truth, split in zip(entries, truths, splits, strict=True)
    ]


def _truths(url: str, kind: str, entries: list[FileEntry], classes: ClassMeanings | None) -> list[Annotation]:
    folder = next((join(url, name) for name in TRUTH_FOLDERS if exists(join(url, name))), None)
    if folder is None:
        raise InputError(f"{redact(url)} has no masks/ or labels/ folder beside images/")
    found = find_truth(folder, "smoke" if kind == "smoke" else "flame", classes)
    pairs = pair_by_name([truth.name for truth in found], [entry.relative for entry in entries])
    truth_of = {photo: found[truth] for truth, photo in pairs.items()}
    if lacking := [entry.relative for index, entry in enumerate(entries) if index not in truth_of]:
        raise InputError(
            f"{len(lacking):,} photos have no truth in {redact(folder)}, such as {lacking[0]}: label or remove them, "
            "or move them to a --nofire folder if nothing burns in them"
        )
    return [truth_of[index] for index in range(len(entries))]
