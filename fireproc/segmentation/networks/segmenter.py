"""Segmenting photos with the default model or the U-Net."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch
from torch import nn

from fireproc.segmentation.networks.default import DefaultNetwork
from fireproc.segmentation.networks.unet import UNet
from fireproc.segmentation.precision import float32_inference
from fireproc.segmentation.segmenter import CLASSES, Segmentation

if TYPE_CHECKING:
    from fireproc.segmentation.checkpoints import Weights

MULTIPLE = 32


@dataclass(frozen=True)
class Design:
    network: type[nn.Module]
    working_pixels: int
    """Photos are resized to about this area, whatever their own."""
    level: float
    """The log-odds above which `segment` marks a pixel."""


DESIGNS = {"default": Design(DefaultNetwork, 384 * 288, level=-0.75), "unet": Design(UNet, 256 * 256, level=-0.25)}


@dataclass(frozen=True)
class NetworkSegmenter:
    network: nn.Module
    working_pixels: int
    classes: Collection[str]
    """Those that it was trained on: its output for another is noise."""
    level: float = 0.0

    def segment(self, images: np.ndarray) -> list[Segmentation]:
        return [self._decide(logits, images.shape[1:3]) for logits in self.logits(images)]

    @float32_inference()
    def logits(self, images: np.ndarray) -> np.ndarray:
        """The log-odds of flame and smoke at the working size, (B, 2, h, w), of uint8 (B, H, W, 3) images."""
        size = working_size(images.shape[1:3], self.working_pixels)
        batch = torch.from_numpy(np.stack([resize(image, size) for image in images]))
        return self.network(batch.to(next(self.network.parameters()).device)).contiguous().cpu().numpy()

    def _decide(self, logits: np.ndarray, size: tuple[int, ...]) -> Segmentation:
        mask = np.zeros(size, np.uint8)
        peaks = []
        for plane, (name, bit) in zip(logits, CLASSES.items(), strict=True):
            if name in self.classes:
                peaks.append(float(plane.max()) - self.level)
                if peaks[-1] > 0:
                    mask |= (cv2.resize(plane, size[::-1]) > self.level) * np.uint8(bit)
        # Flatter than the probability, which would round to 1 for every clear fire and leave them unsorted.
        return Segmentation(mask, (1 + math.tanh(max(peaks) / 8)) / 2)


def load_segmenter(method: str, weights: "Weights", device: torch.device | str = "cpu") -> NetworkSegmenter:
    """The segmenter of `method`, "default" or "unet"."""
    design = DESIGNS[method]
    network = design.network()
    weights.load_into(network)
    network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    return NetworkSegmenter(network, design.working_pixels, weights.record.get("classes", CLASSES), design.level)


def working_size(size: tuple[int, ...], pixels: int) -> tuple[int, ...]:
    """The height and width, multiples of 32, that keep the shape of `size` at an area near `pixels`."""
    zoom = (pixels / (size[0] * size[1])) ** 0.5
    return tuple(MULTIPLE * min(max(round(side * zoom / MULTIPLE), 1), pixels // MULTIPLE**2) for side in size)


def resize(image: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    shrinks_much = image.shape[0] * image.shape[1] > 2 * size[0] * size[1]
    return cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA if shrinks_much else cv2.INTER_LINEAR)
