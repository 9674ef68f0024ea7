"""Random training crops: other scales, colours and cameras, and flame or smoke moved into other scenes."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from fireproc.segmentation.training.photos import FLAME, UNKNOWN, LabelledPhoto

ZOOM = (0.65, 1.5)
PASTED_SIDES = ((0.1, 0.9), (0.4, 0.95))
"""Of flame and of smoke, as a share of the crop's side."""


class Crop(NamedTuple):
    pixels: np.ndarray
    """uint8 (H, W, RGB)."""
    labels: np.ndarray
    """uint8 (H, W, class): 0, 1 or `UNKNOWN`."""


def random_crop(photo: LabelledPhoto, side: int, working_pixels: int, random: Generator) -> Crop:
    """A mirrored, tilted and stretched square, at about the scale at which the network will see photos."""
    size = np.array(photo.pixels.shape[1::-1])
    zoom = np.sqrt(working_pixels / size.prod()) * _log_uniform(random, *ZOOM)
    scale = zoom * _log_uniform(random, 0.85, 1.18) ** np.array([1, -1])
    centre = size / 2 + random.uniform(-1, 1, 2) * np.abs(size - side / scale) / 2
    tilt = cv2.getRotationMatrix2D((0, 0), random.normal(0, 8) * (random.random() < 0.5), 1)[:, :2]
    linear = tilt * scale * [random.choice([-1, 1]), 1]
    matrix = np.column_stack([linear, side / 2 - linear @ centre])

    def warped(layer: np.ndarray) -> np.ndarray:
        return cv2.warpAffine(layer, matrix, (side, side), borderMode=cv2.BORDER_REFLECT)

    def covered(plane: np.ndarray, value: int) -> np.ndarray:
        # Interpolated too: the nearest label would give enlarged masks a staircase edge.
        return (warped((plane == value) * np.uint8(255)) > 127) * np.uint8(value)

    labels = [covered(plane, 1) | covered(plane, UNKNOWN) for plane in cv2.split(photo.labels)]
    return Crop(warped(photo.pixels), cv2.merge(labels))


def paste(crop: Crop, donor: LabelledPhoto, index: int, random: Generator, label: int = 1) -> None:
    """Blend the donor's flame or smoke into the crop, so that neither is learnt from its usual surroundings."""
    mask = (donor.labels[..., index] == 1).view(np.uint8)
    left, top, width, height = cv2.boundingRect(cv2.dilate(mask, np.ones((15, 15), np.uint8)))
    if not width:
        return
    box = np.s_[top : top + height, left : left + width]
    side = len(crop.pixels)
    zoom = min(1.5, side * _log_uniform(random, *PASTED_SIDES[index]) / max(width, height))
    width, height = max(2, int(width * zoom)), max(2, int(height * zoom))
    pixels, cover = (cv2.resize(layer, (width, height)) for layer in (donor.pixels[box], mask[box].astype(np.float32)))
    softness = random.uniform(0.5, 1.5) if index == FLAME else 1 + 0.03 * min(width, height)
    cover = cv2.GaussianBlur(cover, (0, 0), softness, borderType=cv2.BORDER_CONSTANT)
    left, top = (int(random.integers(side - length + 1)) for length in (width, height))
    place = np.s_[top : top + height, left : left + width]
    opacity = cover * np.float32(random.uniform(0.85 if index == FLAME else 0.65, 1))
    crop.pixels[place] = cv2.blendLinear(pixels, crop.pixels[place], opacity, 1 - opacity)
    crop.labels[place][cover > 0.5] = (label, UNKNOWN) if index == FLAME else (UNKNOWN, label)


def recolour(pixels: np.ndarray, random: Generator) -> np.ndarray:
    if random.random() < 0.15:
        # Ordering the channels leaves flame as it is and turns all else warm: red and orange things that do not burn.
        red, green, blue = cv2.split(pixels)
        high, low = cv2.max(red, green), cv2.min(red, green)
        pixels = cv2.merge([cv2.max(high, blue), cv2.max(low, cv2.min(high, blue)), cv2.min(low, blue)])
    if random.random() < 0.2:
        return pixels
    saturation = _log_uniform(random, 0.6, 1.4)
    pixels = cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) * np.array([0.299, 0.587, 0.114]))
    tones = np.linspace(0, 1, 256)[:, None] ** (_log_uniform(random, 0.7, 1.45) * random.uniform(0.93, 1.07, 3))
    haze = random.uniform(0, 0.25) * (random.random() < 0.3)
    tones = (haze + (1 - haze) * tones) * _log_uniform(random, 0.75, 1.3) * random.uniform(0.95, 1.05, 3)
    return cv2.LUT(pixels, (255 * tones.clip(0, 1)).round().astype(np.uint8)[None])


def degrade(pixels: np.ndarray, random: Generator) -> np.ndarray:
    """The blur, sharpening, noise and compression of video and cheap cameras."""
    if random.random() < 0.35:
        blurred = cv2.GaussianBlur(pixels, (0, 0), random.uniform(0.5, 1.4))
        pixels = blurred if random.random() < 0.6 else cv2.addWeighted(pixels, 2, blurred, -1, 0)
    if random.random() < 0.15:
        amplitude = random.integers(2, 12)
        pixels = cv2.add(pixels, random.integers(-amplitude, amplitude + 1, pixels.shape, np.int16), dtype=cv2.CV_8U)
    if random.random() < 0.3:
        _, encoded = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(25, 90))])
        pixels = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))
    return pixels


def _log_uniform(random: Generator, low: float, high: float) -> float:
    return low * (high / low) ** random.random()
