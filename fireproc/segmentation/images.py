"""Decoding photos into upright 8-bit RGB."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from fireproc.errors import UnreadableFileError
from fireproc.segmentation.exif import Capture, read_capture, upright

if TYPE_CHECKING:
    from fireproc.segmentation.rasters import Georeference

SUFFIXES = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".tif", ".tiff", ".webp", ".bmp", ".avif")
MAX_PIXELS = 250_000_000

_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP", "AVIF")
_TIFF_MARKS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_PNG_DEPTH_AT = 24
_BITS_TAG, _SAMPLES_TAG, _GEOTIFF_TAGS = 258, 277, {33922, 34264}

# Pillow's own limit would refuse a phone's 200-megapixel photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class Photo(NamedTuple):
    rgb: np.ndarray
    """uint8 (H, W, 3), upright. What is transparent or no-data is black."""
    capture: Capture = Capture()
    georeference: "Georeference | None" = None


def is_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def read_photo(path: str | os.PathLike[str]) -> Photo:
    """Decode a local file. Bad content raises `UnreadableFileError`; a failure to read it at all, `OSError`."""
    with Path(path).open("rb") as file:
        head = file.read(32)
        capture = Capture()
        try:
            with open_image(file) as image:
                if not _needs_gdal(image, head):
                    # Pillow turns a TIFF upright as it loads, and then drops the tag.
                    rgb, capture = _as_rgb(image), read_capture(image)
                    if not _may_end_early(image, rgb):
                        return Photo(upright(rgb, capture.orientation), capture)
                capture = read_capture(image)
        except UnknownFormatError:
            if not head.startswith(_TIFF_MARKS):
                raise
    from fireproc.segmentation.rasters import read_raster

    rgb, georeference = read_raster(Path(path), check_size)
    return Photo(rgb if georeference else upright(rgb, capture.orientation), capture, georeference)


class UnknownFormatError(UnreadableFileError):
    pass


@contextmanager
def open_image(file: BinaryIO) -> Iterator[Image.Image]:
    """The image, of which only the header has been read. Faults in decoding it become `UnreadableFileError`."""
    try:
        with Image.open(file, formats=_FORMATS) as image:
            check_size(*image.size)
            yield image
    except UnreadableFileError:
        raise
    except UnidentifiedImageError:
        empty = file.seek(0, os.SEEK_END) == 0
        raise UnknownFormatError(
            "the file is empty" if empty else "not a JPEG, PNG, TIFF, WebP, BMP or AVIF image, or its header is damaged"
        ) from None
    except Image.DecompressionBombError:
        raise UnreadableFileError(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Exception as error:  # Pillow's decoders raise many kinds
        if isinstance(error, MemoryError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise
        raise UnreadableFileError(f"cut off or damaged: {error}") from error


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableFileError(f"{width}×{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def _needs_gdal(image: Image.Image, head: bytes) -> bool:
    """Pillow drops the low byte of deep colour, and knows nothing of maps or of further bands."""
    if image.format == "PNG":
        return head[_PNG_DEPTH_AT] > 8
    tags = getattr(image, "tag_v2", {})
    return bool(_GEOTIFF_TAGS & set(tags)) or max(tags.get(_BITS_TAG, [8])) > 8 or tags.get(_SAMPLES_TAG, 1) > 4


def _may_end_early(image: Image.Image, rgb: np.ndarray) -> bool:
    """A JPEG that a camera closed too soon is filled out with mid-grey, of which only GDAL tells."""
    return image.format == "JPEG" and image.mode != "CMYK" and bool((rgb[-1, -8:] == 128).all())


def _as_rgb(image: Image.Image) -> np.ndarray:
    if image.has_transparency_data:
        premultiplied = cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2mRGBA)
        return cv2.cvtColor(premultiplied, cv2.COLOR_RGBA2RGB)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
