"""What the two networks share."""

import torch
from torch import Tensor, nn

IMAGENET_MEAN = (123.675, 116.28, 103.53)
IMAGENET_DEVIATION = (58.395, 57.12, 57.375)


def standardise(photos: Tensor) -> Tensor:
    """uint8 photos (B, H, W, 3) as a network's input (B, 3, H, W), channels last in memory."""
    mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION], device=photos.device)
    return ((photos - mean) / deviation).permute(0, 3, 1, 2)


class Conv(nn.Conv2d):
    """Infers through oneDNN on a CPU, where on one thread torch would pick a slower way for a 1×1 kernel."""

    def _conv_forward(self, features: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if torch.is_inference_mode_enabled() and features.is_cpu and torch.backends.mkldnn.is_available():
            padding = [side // 2 for side in self.kernel_size]
            return torch.mkldnn_convolution(features, weight, bias, padding, self.stride, self.dilation, self.groups)
        return super()._conv_forward(features, weight, bias)


def conv_block(inputs: int, outputs: int, kernel: int = 3) -> nn.Sequential:
    conv = Conv(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
