"""MST++ step by step as it is published: the reference for the fast forward pass, in tests and benchmarks."""

import zlib

import numpy as np
import torch
from torch.nn import functional

from fireproc.segmentation.mstpp.network import MSTPlusPlus


def golden_state():
    """Made-up weights under which every tensor shows in the output. `golden.npz` is the authors' output for them."""
    state = {}
    for key, tensor in MSTPlusPlus().state_dict().items():
        u = np.random.RandomState(zlib.crc32(key.encode())).uniform(-1, 1, tensor.shape)
        if key.endswith("rescale"):
            value = 4 + 2 * u
        elif key.endswith("norm.weight"):
            value = 1 + 0.25 * u
        else:
            value = u * (0.1 if key.endswith("bias") else np.sqrt(2 / u[0].size))
        state[key] = torch.tensor(value, dtype=torch.float32)
    return state


def literal_forward(state, rgb):
    height, width = rgb.shape[2:]
    padded = functional.pad(rgb, (0, -width % 8, 0, -height % 8), mode="reflect")
    x = embedded = functional.conv2d(padded, state["conv_in.weight"], padding=1)
    for stage in range(3):
        x = _stage(_under(state, f"body.{stage}."), x)
    return (embedded + functional.conv2d(x, state["conv_out.weight"], padding=1))[..., :height, :width]


def _under(state, prefix):
    return {key.removeprefix(prefix): tensor for key, tensor in state.items() if key.startswith(prefix)}


def _stage(state, source):
    x, skips = functional.conv2d(source, state["embedding.weight"], padding=1), []
    for level in range(2):
        layer = _under(state, f"encoder_layers.{level}.")
        skips.append(_block(_under(layer, "0.blocks.0."), x))
        x = functional.conv2d(skips[-1], layer["1.weight"], stride=2, padding=1)
    x = _block(_under(state, "bottleneck.blocks.0."), x)
    for level in range(2):
        layer = _under(state, f"decoder_layers.{level}.")
        x = functional.conv_transpose2d(x, layer["0.weight"], layer["0.bias"], stride=2)
        x = functional.conv2d(torch.cat([x, skips.pop()], 1), layer["1.weight"])
        x = _block(_under(layer, "2.blocks.0."), x)
    return source + functional.conv2d(x, state["mapping.weight"], padding=1)


def _block(state, x):
    x = x.permute(0, 2, 3, 1)
    x = x + _attention(_under(state, "0."), x)
    y = functional.layer_norm(x, x.shape[-1:], state["1.norm.weight"], state["1.norm.bias"]).permute(0, 3, 1, 2)
    y = functional.gelu(functional.conv2d(y, state["1.fn.net.0.weight"]))
    y = functional.gelu(_depthwise(y, state["1.fn.net.2.weight"]))
    return (x + functional.conv2d(y, state["1.fn.net.4.weight"]).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


def _attention(state, x):
    pixels = x.flatten(1, 2)
    query, key, value = (functional.linear(pixels, state[f"to_{name}.weight"]) for name in "qkv")
    q, k, v = (matrix.unflatten(2, (-1, 31)).permute(0, 2, 3, 1) for matrix in (query, key, value))
    cosines = _unit(k) @ _unit(q).mT
    heads = (state["rescale"] * cosines).softmax(-1) @ v
    attended = functional.linear(heads.permute(0, 3, 1, 2).flatten(2), state["proj.weight"], state["proj.bias"])
    position = functional.gelu(_depthwise(value.view(x.shape).permute(0, 3, 1, 2), state["pos_emb.0.weight"]))
    return attended.view(x.shape) + _depthwise(position, state["pos_emb.2.weight"]).permute(0, 2, 3, 1)


def _unit(rows):
    """`functional.normalize` adds a whole image's squares one by one, which alone costs 1e-4 in float32."""
    return rows / rows.square().sum(-1, keepdim=True).sqrt().clamp_min(1e-12)


def _depthwise(x, weight):
    return functional.conv2d(x, weight, padding=1, groups=len(weight))
