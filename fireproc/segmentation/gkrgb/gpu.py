"""GK-RGB with its work on pixels in torch. All of that is in integers, so the masks equal the CPU's bit for bit."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from fireproc.segmentation.gkrgb.cpu import flame_planes, has_flame_colour
from fireproc.segmentation.gkrgb.kernels import BIN_SHIFT, BINS
from fireproc.segmentation.gkrgb.settings import GkRgb
from fireproc.segmentation.segmenter import Segmentation, by_area


@dataclass(frozen=True)
class GpuGkRgb:
    settings: GkRgb
    device: str

    def segment(self, images: np.ndarray) -> list[Segmentation]:
        rgb = torch.tensor(images, device=self.device).int()
        if self.settings.gaussian:
            rgb = (_binomial(_binomial(rgb, 1), 2) + 128) >> 8
        if self.settings.k_means:
            histograms = torch.stack([_histogram(image) for image in rgb]).cpu().numpy()
            masks = torch.stack([self._nearest_is_flame(*pair) for pair in zip(rgb, histograms, strict=True)])
        else:
            masks = has_flame_colour(rgb, self.settings.red_threshold)
        return [by_area(mask) for mask in masks.byte().cpu().numpy()]

    def _nearest_is_flame(self, rgb: Tensor, histogram: np.ndarray) -> Tensor:
        planes, flames = flame_planes(histogram, self.settings)
        highest = rgb.new_full((2, *rgb.shape[:2]), torch.iinfo(torch.int32).min)
        for index, (red, green, blue, offset) in enumerate(planes.tolist() if flames else []):
            height = (rgb[..., 0] * red).add_(rgb[..., 1], alpha=green).add_(rgb[..., 2], alpha=blue).add_(offset)
            highest[int(index >= flames)].clamp_(min=height)
        return (highest[0] >= highest[1]) & bool(flames)


def _binomial(x: Tensor, axis: int) -> Tensor:
    """16 times OpenCV's five-tap Gaussian along one axis, with its mirrored border."""
    length = x.shape[axis]
    padded = x.index_select(axis, torch.tensor(np.pad(np.arange(length), 2, "reflect"), device=x.device))
    first, second, middle, fourth, fifth = (padded.narrow(axis, start, length) for start in range(5))
    return (first + fifth).add_(second + fourth, alpha=4).add_(middle, alpha=6)


def _histogram(rgb: Tensor) -> Tensor:
    pixels = rgb.flatten(0, 1)
    red, green, blue = (pixels >> BIN_SHIFT).unbind(1)
    counted = torch.nn.functional.pad(pixels, (0, 1), value=1).long()
    return counted.new_zeros(BINS, 4).index_add_(0, red << 10 | green << 5 | blue, counted)
