"""The default model: a pretrained encoder, and a light decoder that ends at the input's own resolution."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from fireproc.segmentation.networks.encoder import Encoder
from fireproc.segmentation.networks.layers import Conv, conv_block, standardise


class Merge(nn.Module):
    """Doubles the size of coarse features and mixes finer ones in."""

    def __init__(self, coarse: int, fine: int, outputs: int) -> None:
        super().__init__()
        self.narrow = Conv(coarse, outputs, 1, bias=False)
        self.lateral = conv_block(fine, outputs, 1)
        self.mix = conv_block(outputs, outputs)

    def forward(self, coarse: Tensor, fine: Tensor) -> Tensor:
        return self.mix(functional.interpolate(self.narrow(coarse), scale_factor=2) + self.lateral(fine))


class DefaultNetwork(nn.Module):
    """uint8 photos (B, H, W, 3), with sides that are multiples of 32, to the logits of flame and smoke (B, 2, H, W)."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = Encoder()
        self.top = conv_block(192, 256, 1)
        self.scene = nn.Linear(512, 256)
        self.merges = nn.ModuleList([Merge(256, 112, 96), Merge(96, 40, 64), Merge(64, 24, 32), Merge(32, 28, 16)])
        self.head = Conv(16, 2 * 4, 3, padding=1)
        self.coarse_head = Conv(96, 2, 1)

    def forward(self, photos: Tensor) -> Tensor:
        pixels = standardise(photos)
        half, quarter, eighth, sixteenth, top = self.encoder(pixels)
        # A flame's edge follows colour, so the last step sees the pixels themselves.
        half = torch.cat([half, functional.pixel_unshuffle(pixels, 2).to(half.dtype)], dim=1)
        top = self.top(top)
        # Smoke and cloud are told apart by the rest of the scene.
        scene = self.scene(torch.cat([top.mean((2, 3)), top.amax((2, 3))], dim=1))
        features = self.merges[0](top + scene[:, :, None, None], sixteenth)
        coarse = functional.interpolate(self.coarse_head(features).float(), scale_factor=8, mode="bilinear")
        for merge, fine in zip(self.merges[1:], (eighth, quarter, half), strict=True):
            features = merge(features, fine)
        return functional.pixel_shuffle(self.head(features) + coarse.repeat_interleave(4, dim=1), 2)
