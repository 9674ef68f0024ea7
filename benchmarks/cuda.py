"""Check GK-RGB and MST++ on a CUDA card against the CPU, and time them there. It exits with 1 if they disagree.

It needs only torch, NumPy, numba, OpenCV and Pillow, and no data. From a checkout: python -m benchmarks.cuda
"""

import sys
import time
from collections.abc import Callable

import cv2
import numpy as np
import torch

from fireproc.segmentation.gkrgb.cpu import CpuGkRgb
from fireproc.segmentation.gkrgb.gpu import GpuGkRgb
from fireproc.segmentation.gkrgb.settings import VARIANTS, GkRgb
from fireproc.segmentation.mstpp.network import MSTPlusPlus
from fireproc.segmentation.mstpp.segmenter import network_input
from fireproc.segmentation.precision import float32_inference
from fireproc.segmentation.stream import CARD_BATCH_PIXELS, Feeder
from tests.segmentation.literal_mstpp import golden_state, literal_forward

TOLERANCE = 1e-4


def made_up_photos(count: int, width: int, height: int) -> np.ndarray:
    coarse = np.random.default_rng(0).integers(0, 256, (count, 9, 12, 3), np.uint8)
    return np.stack([cv2.resize(image, (width, height), interpolation=cv2.INTER_CUBIC) for image in coarse])


def milliseconds(function: Callable[[], object], images: int) -> float:
    """The least wall time an image, of five calls; the first also warms up."""
    times = []
    for _ in range(5):
        started = time.perf_counter()
        function()
        if torch.cuda.is_available():
            torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return 1000 * min(times) / images


def check_gkrgb(images: np.ndarray, device: str) -> bool:
    agree = True
    for name, steps in VARIANTS.items():
        cpu, card = CpuGkRgb(GkRgb(*steps, red_threshold=150)), GpuGkRgb(GkRgb(*steps, red_threshold=150), device)
        pairs = zip(cpu.segment(images), Feeder(card, CARD_BATCH_PIXELS).stream(enumerate(images)), strict=True)
        wrong = sum(np.count_nonzero(ours.mask != theirs.mask) for ours, (_, theirs) in pairs if theirs)
        on_cpu, on_card = (milliseconds(lambda s=s: s.segment(images), len(images)) for s in (cpu, card))
        print(f"{name}: {wrong} pixels differ; {on_card:.2f} ms an image on {device}, {on_cpu:.2f} on the CPU")
        agree &= wrong == 0
    return agree


def check_mstpp(images: np.ndarray, device: str) -> bool:
    (network := MSTPlusPlus()).load_state_dict(golden_state())
    rgb = network_input(torch.tensor(images)).contiguous()
    with float32_inference():
        expected = network(rgb[:1])
    state, rgb = network.to(device).state_dict(), rgb.to(device)
    with float32_inference():
        difference = (network(rgb)[:1].cpu() - expected).abs().max().item()
        as_shipped = milliseconds(lambda: network(rgb), len(rgb))
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            fast = milliseconds(lambda: network(rgb), len(rgb))
            literal = milliseconds(lambda: literal_forward(state, rgb), len(rgb))
    print(f"mstpp: at most {difference:.1e} from the CPU (allowed: {TOLERANCE:.0e})")
    for name, cost in {"with cuDNN": fast, "without, as `segment` runs it": as_shipped}.items():
        print(f"mstpp in float32, {name}: {cost:.1f} ms an image, {literal / cost:.2f}× the literal version with cuDNN")
    return difference <= TOLERANCE


def main() -> None:
    if not torch.cuda.is_available():
        print(f"No GPU: torch {torch.__version__} finds no CUDA card, so nothing was checked or timed.")
        return
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}, made-up photos of 640×480")
    images = made_up_photos(16, 640, 480)
    if not all([check_gkrgb(images, "cuda"), check_mstpp(images[:4], "cuda")]):
        sys.exit("CUDA and the CPU disagree.")


if __name__ == "__main__":
    main()
