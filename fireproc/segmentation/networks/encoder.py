"""EfficientNet-Lite0 (Tan and Le, 2019) as far as its sixth stage, with batch norm folded into the convolutions."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from fireproc.segmentation.networks.layers import Conv

# Output channels, kernel, stride and blocks of each stage after the stem.
STAGES = ((24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4))
EXPANSION = 6
NORM_EPSILON = 1e-5


class FoldedConv(Conv):
    """A convolution and a batch norm with fixed statistics, at the cost of the convolution alone.

    The norm's gain stays apart from the weights, so that one learning rate suits every layer.
    """

    gain: Tensor

    def __init__(self, inputs: int, outputs: int, kernel: int = 1, stride: int = 1, *, linear: bool = False) -> None:
        depthwise = kernel > 1 and inputs == outputs
        super().__init__(inputs, outputs, kernel, stride, kernel // 2, groups=inputs if depthwise else 1)
        self.register_buffer("gain", torch.ones(outputs, 1, 1, 1))
        self.linear = linear

    def forward(self, features: Tensor) -> Tensor:
        weight = self.weight * self.gain
        if features.requires_grad and features.is_cpu and self.groups > 1 and self.stride[0] > 1:
            # The same result: on a CPU the gradient of a strided depthwise convolution is over ten times slower.
            features = functional.conv2d(features, weight, self.bias, padding=self.padding, groups=self.groups)
            features = functional.max_pool2d(features, 1, self.stride)
        else:
            features = self._conv_forward(features, weight, self.bias)
        return features if self.linear else functional.relu6(features, inplace=True)

    def adopt(self, tensors: Mapping[str, Tensor], conv: str, norm: str) -> None:
        gain = tensors[f"{norm}.weight"] / (tensors[f"{norm}.running_var"] + NORM_EPSILON).sqrt()
        bias = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
        self.load_state_dict({"weight": tensors[f"{conv}.weight"], "bias": bias, "gain": gain.view(-1, 1, 1, 1)})


class InvertedResidual(nn.Module):
    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int) -> None:
        super().__init__()
        wide = EXPANSION * inputs
        self.expand = FoldedConv(inputs, wide)
        self.depthwise = FoldedConv(wide, wide, kernel, stride)
        self.project = FoldedConv(wide, outputs, linear=True)

    def forward(self, features: Tensor) -> Tensor:
        change = self.project(self.depthwise(self.expand(features)))
        return features + change if change.shape == features.shape else change


class Encoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(FoldedConv(3, 32, 3, 2), FoldedConv(32, 32, 3), FoldedConv(32, 16, linear=True))
        self.stages = nn.ModuleList()
        inputs = 16
        for outputs, kernel, stride, blocks in STAGES:
            rest = (InvertedResidual(outputs, outputs, kernel, 1) for _ in range(blocks - 1))
            self.stages.append(nn.Sequential(InvertedResidual(inputs, outputs, kernel, stride), *rest))
            inputs = outputs
        # On a CPU the gradients of the depthwise kernels and of the two finest scales would take most of a step.
        for name, parameter in self.named_parameters():
            parameter.requires_grad_("depthwise" not in name and not name.startswith(("stem", "stages.0")))

    def forward(self, photos: Tensor) -> list[Tensor]:
        """Features at 1/2, 1/4, 1/8, 1/16 and 1/32 of the size, with 16, 24, 40, 112 and 192 channels."""
        features = [self.stem(photos)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        del features[3]  # the next stage has the same size
        return features

    def adopt(self, tensors: Mapping[str, Tensor]) -> None:
        """Take pretrained weights under timm's names."""
        for name, layer in self.named_modules():
            if isinstance(layer, FoldedConv):
                layer.adopt(tensors, *timm_names(name))


def timm_names(name: str) -> tuple[str, str]:
    stem = {
        "stem.0": ("conv_stem", "bn1"),
        "stem.1": ("blocks.0.0.conv_dw", "blocks.0.0.bn1"),
        "stem.2": ("blocks.0.0.conv_pw", "blocks.0.0.bn2"),
    }
    if name in stem:
        return stem[name]
    _, stage, block, role = name.split(".")
    conv, norm = {"expand": ("pw", 1), "depthwise": ("dw", 2), "project": ("pwl", 3)}[role]
    prefix = f"blocks.{int(stage) + 1}.{block}"
    return f"{prefix}.conv_{conv}", f"{prefix}.bn{norm}"
