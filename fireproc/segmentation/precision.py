"""Computing a network's output alike on every device."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def float32_inference() -> Iterator[None]:
    """No gradients, no TF32 on a card, and no denormal numbers, over which a CPU takes half as long again."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    flushing = (torch.tensor(1e-30) * 1e-10).item() == 0
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(flushing)
        convolutions.fp32_precision = before
