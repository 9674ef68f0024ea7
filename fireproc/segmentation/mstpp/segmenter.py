"""Segmenting photos by the bands that MST++ reconstructs."""

from typing import Literal

import numpy as np
import torch

from fireproc.segmentation.mstpp.network import MSTPlusPlus

Scaling = Literal["min-max", "unit"]


def network_input(images: torch.Tensor, scaling: Scaling = "min-max") -> torch.Tensor:
    """uint8 (B, H, W, 3) as float (B, 3, H, W): each image stretched to 0…1, as the authors do, or divided by 255."""
    rgb = images.permute(0, 3, 1, 2).float()
    if scaling == "unit":
        return rgb / 255
    low, high = rgb.amin((1, 2, 3), keepdim=True), rgb.amax((1, 2, 3), keepdim=True)
    return (rgb - low) / (high - low).clamp_min(1)


@torch.inference_mode()
def reconstruct(network: MSTPlusPlus, images: np.ndarray, scaling: Scaling = "min-max") -> torch.Tensor:
    """The (B, 31, H, W) cubes of uint8 (B, H, W, 3) images, clamped to 0…1, on the network's device."""
    rgb = network_input(torch.tensor(images, device=network.conv_in.weight.device), scaling)
    return network(rgb).clamp_(0, 1)
