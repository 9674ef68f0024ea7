"""Computing a network's output alike on every device."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def float32_inference() -> Iterator[None]:
    """No gradients, no cuDNN, and no denormal numbers, over which a CPU takes half as long again.

    cuDNN rounds to TF32, and spends seconds on planning for each new size of batch or photo in each new thread.
    """
    before, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
    flushing = (torch.tensor(1e-30) * 1e-10).item() == 0
    torch.set_flush_denormal(True)
    try:
        with torch.inference_mode():
            yield
    finally:
        torch.set_flush_denormal(flushing)
        torch.backends.cudnn.enabled = before
