"""Masks as images: ours written and read, other people's read, and overlays to look at."""

import io
import struct

import cv2
import numpy as np
from isal import isal_zlib
from PIL import Image

from fireproc.errors import UnreadableFileError
from fireproc.segmentation.images import open_image
from fireproc.segmentation.segmenter import FLAME, SMOKE
from fireproc.store.provenance import check_provenance

PALETTE = ((0, 0, 0), (255, 64, 0), (0, 176, 255), (255, 0, 255))
"""The colours of background, flame, smoke and both."""

_MOST_CLASSES = 8
"""A mask with more shades than this is taken for a two-valued one with soft edges."""


def encode_mask(mask: np.ndarray, record: bytes) -> bytes:
    """A palette PNG that carries the provenance `record`. Pillow's encoder would take longer than GK-RGB does."""
    height, width = mask.shape
    rows = cv2.copyMakeBorder(mask, 0, 0, 1, 0, cv2.BORDER_CONSTANT)  # each starts with its filter type, 0
    chunks = (
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 8, 3, 0, 0, 0),
        b"PLTE" + bytes(value for colour in PALETTE for value in colour),
        b"tEXtfireproc\0" + record,
        b"IDAT" + isal_zlib.compress(rows.data, 1),
        b"IEND",
    )
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", isal_zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def encode_overlay(rgb: np.ndarray, mask: np.ndarray) -> bytes:
    """A JPEG of the photo with the mask's colours laid over it."""
    overlay = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    colours = np.zeros((256, 1, 3), np.uint8)
    colours[: len(PALETTE), 0, ::-1] = PALETTE
    tinted = cv2.applyColorMap(mask, colours)
    cv2.copyTo(cv2.addWeighted(overlay, 0.5, tinted, 0.5, 0, dst=tinted), mask, overlay)
    if (shrink := 65_500 / max(mask.shape)) < 1:  # JPEG's longest side
        overlay = cv2.resize(overlay, [max(1, int(side * shrink)) for side in mask.shape[::-1]])
    return cv2.imencode(".jpg", overlay, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()


def decode_mask(content: bytes, name: str, shown: int = FLAME) -> np.ndarray:
    """The class bits of a mask image. One of background and a single other value marks the class `shown`."""
    with open_image(io.BytesIO(content)) as image:
        values, record = np.asarray(image), image.info.get("fireproc")
        colours = _colours(image)
    if check_provenance(record, name):
        return values
    if values.ndim == 2 and values.max() in (SMOKE, FLAME | SMOKE) and not colours[values == 0].any():
        return values.astype(np.uint8)
    brightness = colours.reshape(*values.shape[:2], -1).max(-1)
    shades = _shades(colours[brightness > brightness.max() / 8])
    if 1 < shades <= _MOST_CLASSES and image.format != "JPEG":
        raise UnreadableFileError(
            f"it has {shades} colours besides black, and their classes are not known: "
            "use black and one colour, or the values 0, 1 (flame), 2 (smoke) and 3 (both)"
        )
    return (brightness > brightness.max() / 2) * np.uint8(shown)


def _colours(image: Image.Image) -> np.ndarray:
    if image.mode not in ("P", "LA", "RGBA"):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA"))
    opaque = rgba[..., 3] > 0
    colours = rgba[..., :3] * opaque[..., None]
    # Paint on a transparent layer may itself be black.
    return colours if colours.any() or opaque.all() else opaque


def _shades(pixels: np.ndarray) -> int:
    return len(np.unique(pixels if pixels.ndim == 1 else pixels @ [65536, 256, 1]))
