"""Segmenting photos by the bands that MST++ reconstructs."""

import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from fireproc.segmentation.mstpp.network import MSTPlusPlus
from fireproc.segmentation.mstpp.settings import Scaling, Spectral
from fireproc.segmentation.precision import float32_inference
from fireproc.segmentation.segmenter import CLASSES, LEAST_SIDE, Segmentation, by_area


def network_input(images: torch.Tensor, scaling: Scaling = "min-max", linearise: bool = False) -> torch.Tensor:
    """uint8 (B, H, W, 3) as float (B, 3, H, W): each image stretched to 0…1, as the authors do, or divided by 255."""
    rgb = images.permute(0, 3, 1, 2) / 255
    if linearise:
        rgb = torch.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    if scaling == "unit":
        return rgb
    low, high = rgb.amin((1, 2, 3), keepdim=True), rgb.amax((1, 2, 3), keepdim=True)
    return (rgb - low) / (high - low).clamp_min(1e-6)


def reconstruct(
    network: MSTPlusPlus, images: np.ndarray, scaling: Scaling = "min-max", linearise: bool = False
) -> torch.Tensor:
    """The (B, 31, H, W) cubes of uint8 (B, H, W, 3) images, clamped to 0…1, on the network's device."""
    with float32_inference():
        rgb = network_input(torch.tensor(images, device=network.conv_in.weight.device), scaling, linearise)
        return network(rgb).clamp_(0, 1)


@dataclass(frozen=True)
class SpectralSegmenter:
    network: MSTPlusPlus
    settings: Spectral

    def segment(self, images: np.ndarray) -> list[Segmentation]:
        settings, (height, width) = self.settings, images.shape[1:3]
        shrink = min(1, math.sqrt(settings.max_megapixels * 1e6 / (height * width)))
        working = [max(LEAST_SIDE, int(side * shrink)) for side in (width, height)]
        reduced = np.stack([cv2.resize(rgb, working, interpolation=cv2.INTER_AREA) for rgb in images])
        results = []
        for cube in reconstruct(self.network, reduced, settings.scaling, settings.linearise):
            mask = np.zeros((height, width), np.uint8)
            for name, rule in settings.rules.items():
                band = cube[rule.index].contiguous().cpu().numpy()
                mask |= rule.flag(band, (height, width)) * np.uint8(CLASSES[name])
            results.append(by_area(mask, cube.cpu().numpy() if settings.cubes else None))
        return results
