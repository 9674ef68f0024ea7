"""The network, under its authors' parameter names. One forward pass serves training and inference, CPU and CUDA.

It gives the published network's output by cheaper means:
- Attention runs over channels, so it needs only the Gram matrix G = XᵀX. Queries and keys are never formed, and the
  skip, the values, the attention and its projection fold into one C×C matrix an image.
- Once G is known a block is local, so a CPU runs it in place, in tiles that stay in its cache.
- Upsampling and the fusion after it fold into one 1×1 convolution for each corner of a coarse pixel.

Feature maps are (B, H, W, C) throughout. The `nn` layers only hold the parameters.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, product

import torch
from torch import Tensor, nn
from torch.nn import functional

BANDS = 31
MULTIPLE = 8
"""The sides are mirrored out to a multiple of this, which needs a side of at least 5."""

_TILE_VALUES = 130_000


def _conv(inputs: int, outputs: int, size: int, groups: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, groups=groups, bias=False)


def _convolve(x: Tensor, weight: Tensor, stride: int = 1) -> Tensor:
    """A 3×3 or 4×4 convolution, dense or depthwise."""
    groups = x.shape[-1] // weight.shape[1]
    return functional.conv2d(x.permute(0, 3, 1, 2), weight, None, stride, 1, 1, groups).permute(0, 2, 3, 1)


def _pointwise(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if x.is_cuda:
        return functional.linear(x, weight.flatten(1), bias)
    # A dilation means nothing to a 1×1 kernel, but on one thread it makes torch use oneDNN, twice as fast as its BLAS.
    kernel = weight.reshape(len(weight), -1, 1, 1)
    return functional.conv2d(x.permute(0, 3, 1, 2), kernel, bias, dilation=2).permute(0, 2, 3, 1)


def _in_tiles(local: Callable[[Tensor], Tensor], x: Tensor, reach: int) -> Tensor:
    """`local(x)`, for a function whose output at a pixel depends on the input within `reach`. It may overwrite `x`."""
    if x.is_cuda or torch.is_grad_enabled():
        return local(x)

    def spans(length: int) -> Iterator[tuple[int, int]]:
        count = math.ceil(length / math.sqrt(_TILE_VALUES / x.shape[-1]))
        return pairwise(length * step // count for step in range(count + 1))

    above = x[:, :0]
    for top, bottom in spans(x.shape[1]):
        strip, skipped = torch.cat([above, x[:, top : bottom + reach]], 1), above.shape[1]
        above = x[:, bottom - reach : bottom].clone()
        for left, right in spans(x.shape[2]):
            before = min(left, reach)
            tile = local(strip[:, :, left - before : right + reach].contiguous())
            x[:, top:bottom, left:right] = tile[:, skipped : skipped + bottom - top, before : before + right - left]
    return x


class Attention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.rescale = nn.Parameter(torch.ones(channels // BANDS, 1, 1))
        self.to_q, self.to_k, self.to_v = (nn.Linear(channels, channels, bias=False) for _ in range(3))
        self.proj = nn.Linear(channels, channels)
        self.pos_emb = nn.ModuleDict({key: _conv(channels, channels, 3, channels) for key in "02"})
        for layer in (self.to_q, self.to_k, self.to_v, self.proj):
            nn.init.normal_(layer.weight, std=0.02)
        nn.init.zeros_(self.proj.bias)

    def mixing(self, x: Tensor) -> Tensor:
        """The (B, C, C) matrix that takes a pixel of `x` to itself plus its projected attention."""
        channels = x.shape[-1]
        query, key, value = (layer.weight.view(-1, BANDS, channels) for layer in (self.to_q, self.to_k, self.to_v))
        # G squares the condition number, so it is never made in half precision.
        with torch.autocast(x.device.type, enabled=False):
            rows = x.float()
            gram = (rows.mT @ rows).sum(1, keepdim=True)  # by rows, which rounds less and fills a card
            key_gram, query_gram = key @ gram, query @ gram
            key_norms = (key_gram * key).sum(-1).clamp_min(1e-24).sqrt()
            query_norms = (query_gram * query).sum(-1).clamp_min(1e-24).sqrt()
            cosines = key_gram @ query.mT / key_norms[..., None] / query_norms[..., None, :]
            attended = ((self.rescale * cosines).softmax(-1) @ value).flatten(1, 2)
            return self.proj.weight @ attended + torch.eye(channels, device=x.device)

    def forward(self, x: Tensor, mixing: Tensor) -> Tensor:
        first, second = (layer.get_parameter("weight") for layer in self.pos_emb.values())
        position = _convolve(functional.gelu(_convolve(_pointwise(x, self.to_v.weight), first)), second)
        if len(x) == 1:
            return position.add_(_pointwise(x, mixing[0], self.proj.bias))
        return torch.baddbmm(self.proj.bias, x.flatten(1, 2), mixing.mT).view_as(x).add_(position)


class FeedForward(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 4 * channels
        layers = {"0": _conv(channels, wide, 1), "2": _conv(wide, wide, 3, wide), "4": _conv(wide, channels, 1)}
        self.norm = nn.LayerNorm(channels)
        self.fn = nn.ModuleDict({"net": nn.ModuleDict(layers)})

    def forward(self, x: Tensor) -> Tensor:
        expand, depthwise, contract = self.fn.parameters()
        hidden = functional.gelu(_convolve(functional.gelu(_pointwise(self.norm(x), expand)), depthwise))
        return x + _pointwise(hidden, contract)


class Block(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.halves = Attention(channels), FeedForward(channels)
        self.blocks = nn.ModuleList([nn.ModuleList(self.halves)])

    def forward(self, x: Tensor) -> Tensor:
        attention, feed_forward = self.halves
        mixing = attention.mixing(x)
        return _in_tiles(lambda tile: feed_forward(attention(tile, mixing)), x, reach=3)


class Encoder(nn.Sequential):
    def __init__(self, channels: int) -> None:
        super().__init__(Block(channels), _conv(channels, 2 * channels, 4))

    def forward(self, x: Tensor, skips: list[Tensor]) -> Tensor:  # type: ignore[override]
        block, down = self
        skips.append(block(x))
        return _convolve(skips[-1], down.get_parameter("weight"), stride=2)


class Decoder(nn.Sequential):
    def __init__(self, channels: int) -> None:
        up = nn.ConvTranspose2d(2 * channels, channels, 2)
        super().__init__(up, _conv(2 * channels, channels, 1), Block(channels))

    def forward(self, x: Tensor, skips: list[Tensor]) -> Tensor:  # type: ignore[override]
        up, fuse, block = self
        from_up, from_skip = fuse.get_parameter("weight").flatten(1).chunk(2, dim=1)
        fused = _in_tiles(partial(_pointwise, weight=from_skip), skips.pop(), reach=0)
        # Each coarse pixel adds to the 2×2 fine pixels under it.
        for row, column in product(range(2), repeat=2):
            corner = from_up @ up.get_parameter("weight")[..., row, column].T
            fused[:, row::2, column::2] += _pointwise(x, corner, from_up @ up.get_parameter("bias"))
        return block(fused)


class Stage(nn.Module):
    """A U of five blocks, at full, half and quarter scale."""

    def __init__(self) -> None:
        super().__init__()
        self.embedding = _conv(BANDS, BANDS, 3)
        self.encoder_layers = nn.ModuleList([Encoder(BANDS), Encoder(2 * BANDS)])
        self.bottleneck = Block(4 * BANDS)
        self.decoder_layers = nn.ModuleList([Decoder(2 * BANDS), Decoder(BANDS)])
        self.mapping = _conv(BANDS, BANDS, 3)

    def forward(self, source: Tensor) -> Tensor:
        skips: list[Tensor] = []
        x = _convolve(source, self.embedding.weight)
        for encoder in self.encoder_layers:
            x = encoder(x, skips)
        x = self.bottleneck(x)
        for decoder in self.decoder_layers:
            x = decoder(x, skips)
        return _in_tiles(partial(_convolve, weight=self.mapping.weight), x, reach=1).add_(source)


class MSTPlusPlus(nn.Module):
    """RGB (B, 3, H, W) to the bands at 400, 410 … 700 nm (B, 31, H, W), unclamped."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_in = _conv(3, BANDS, 3)
        self.body = nn.Sequential(Stage(), Stage(), Stage())
        self.conv_out = _conv(BANDS, BANDS, 3)

    def forward(self, rgb: Tensor) -> Tensor:
        height, width = rgb.shape[2:]
        padded = functional.pad(rgb, (0, -width % MULTIPLE, 0, -height % MULTIPLE), mode="reflect")
        # The long skip is made again at the end, which costs less than keeping it.
        embed = partial(_convolve, padded.permute(0, 2, 3, 1).contiguous(), self.conv_in.weight)
        x = embed()
        for stage in self.body:
            x = stage(x)
        x = _in_tiles(partial(_convolve, weight=self.conv_out.weight), x, reach=1).add_(embed())
        return x[:, :height, :width].permute(0, 3, 1, 2)
