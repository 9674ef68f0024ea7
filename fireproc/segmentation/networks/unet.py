"""The baseline of the MST++ paper: U-Net (Ronneberger et al., 2015), at a quarter of its width."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from fireproc.segmentation.networks.layers import conv_block, standardise

WIDTHS = (16, 32, 64, 128, 256)


def _double(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(conv_block(inputs, outputs), conv_block(outputs, outputs))


class UNet(nn.Module):
    """Takes and gives what `DefaultNetwork` does."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(_double(*pair) for pair in pairwise((3, *WIDTHS)))
        self.widen = nn.ModuleList(nn.ConvTranspose2d(*pair, 2, stride=2) for pair in pairwise(WIDTHS[::-1]))
        self.up = nn.ModuleList(_double(*pair) for pair in pairwise(WIDTHS[::-1]))
        self.head = nn.Conv2d(WIDTHS[0], 2, 1)

    def forward(self, photos: Tensor) -> Tensor:
        skips = [self.down[0](standardise(photos))]
        for block in self.down[1:]:
            skips.append(block(functional.max_pool2d(skips[-1], 2)))
        features = skips.pop()
        for widen, block in zip(self.widen, self.up, strict=True):
            features = block(torch.cat([widen(features), skips.pop()], dim=1))
        return self.head(features)
